import os
import subprocess
import sys

import pytest

from ncrft_allennlp.cli import convert
from ncrft_allennlp.cli.main import main

NCRFT = [sys.executable, "-m", "ncrft_allennlp"]


def test_the_corpus_commands_import_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *NCRFT[1:], "score", "-"]
    done = subprocess.run(command, input="a O O\n", capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"torch", "numpy", "allennlp", "cached_path"}


def test_stdout_is_utf8_and_warnings_go_to_stderr():
    done = subprocess.run(
        [*NCRFT, "convert", "-", "--to", "conll", "--scheme", "IOB2"],
        input="Åsa I-PER\n".encode(),
        capture_output=True,
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
    )
    assert done.stdout.decode() == "Åsa\tB-PER\n\n"
    assert done.stderr.startswith(b"ncrft: warning: standard input, line 1")


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*NCRFT, "convert", "-"], input=b"a O\n", stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    "error, status, message",
    [
        (KeyboardInterrupt(), 130, "ncrft: interrupted\n"),
        (OSError(28, "No space left on device", "out"), 1, "ncrft: error: out: No space left on device\n"),
    ],
)
def test_failures_are_one_line(error, status, message, monkeypatch, capsys):
    def run(args):
        raise error

    monkeypatch.setattr(convert, "run", run)
    assert main(["convert", "x"]) == status
    assert capsys.readouterr() == ("", message)


def test_a_missing_file(tmp_path, capsys):
    assert main(["score", str(tmp_path / "absent")]) == 1
    assert "absent: No such file" in capsys.readouterr().err


def test_importing_the_main_module_runs_nothing():
    import ncrft_allennlp.__main__  # noqa: F401
