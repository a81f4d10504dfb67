"""The second step of the install, which Python 3.11 and later need."""

import shlex
import sys
from importlib.util import find_spec

from ncrft_allennlp.errors import UserError

_PINS = "allennlp==2.10.1 allennlp-models==2.10.1"


class MissingAllenNlp(UserError, ImportError):
    pass


def require_allennlp() -> None:
    if find_spec("allennlp") and find_spec("allennlp_models"):
        return
    python = shlex.quote(sys.executable)
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    raise MissingAllenNlp(
        "AllenNLP is not installed. Its own pins predate this Python, so add it without them:\n"
        f"    {install} --no-deps {_PINS}"
    )
