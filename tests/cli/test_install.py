import subprocess
import sys
from pathlib import Path

import pytest

from ncrft_allennlp.cli.main import main

CONFIGS = Path(__file__).parents[2] / "training_config"


@pytest.mark.parametrize(
    "code",
    ["from ncrft_allennlp import Tagger", "from ncrft_allennlp.cli.main import main; sys.exit(main())"],
)
def test_a_missed_second_step_gets_its_command(code, tmp_path):
    script = f"import sys; sys.modules['allennlp_models'] = None; {code}"
    command = [sys.executable, "-c", script, "train", "train.conll", "-o", str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and sys.executable in done.stderr.splitlines()[-1]
    assert done.stderr.endswith(" --no-deps allennlp==2.10.1 allennlp-models==2.10.1\n")
    assert ("Traceback" in done.stderr) == ("Tagger" in code)


def test_configs_are_shown_or_copied_but_never_overwritten(tmp_path, capsys):
    assert main(["configs"]) == 0
    assert Path(capsys.readouterr().out.strip(), "ner.jsonnet").is_file()
    assert main(["configs", str(tmp_path / "mine")]) == 0
    assert {path.name for path in (tmp_path / "mine").iterdir()} == {path.name for path in CONFIGS.iterdir()}
    assert main(["configs", str(tmp_path / "mine")]) == 1
