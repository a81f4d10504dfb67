"""Neural CRF transducers for AllenNLP."""

from typing import TYPE_CHECKING, Any

from ncrft_allennlp.errors import UserError

if TYPE_CHECKING:
    from ncrft_allennlp.plugin.tagging.tagger import Tagger

__all__ = ["Tagger", "UserError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Importing AllenNLP takes seconds, which the corpus tools and the bare layer must not pay.
    if name == "Tagger":
        from ncrft_allennlp.plugin.tagging.tagger import Tagger

        return Tagger
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
