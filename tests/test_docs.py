"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from _jsonnet import evaluate_snippet

from benchmarks import results
from ncrft_allennlp.cli.main import main
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    found = [re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES]
    return [pytest.param(code, id=page.name) for page, codes in zip(PAGES, found) for code in codes]


@pytest.fixture
def checkout(trained, tmp_path, monkeypatch, capsys):
    """A folder like a clone after `make demo`."""
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "demo").symlink_to(trained())
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()


@pytest.mark.parametrize("code", examples("python"))
def test_python_example(code, checkout, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("code", examples("sh"))
def test_shell_example(code, checkout, capsys, monkeypatch):
    """`ncrft` runs in this process, to spare its start-up."""
    for line in code.splitlines():
        before, is_ours, command = line.partition("ncrft ")
        given = subprocess.run(before.rstrip("| "), shell=True, check=True, capture_output=True).stdout
        if is_ours:
            command, _, target = shlex.join(shlex.split(command, comments=True)).partition(" '>' ")
            Path("stdin").write_bytes(given)
            with open("stdin") as stdin:
                monkeypatch.setattr(sys, "stdin", stdin)
                assert main(shlex.split(command)) == 0
            printed = capsys.readouterr().out
            assert printed
            Path(target or "stdout").write_text(printed, "utf-8")


@pytest.mark.parametrize("code", examples("jsonnet"))
def test_config_example(code):
    assert json.loads(evaluate_snippet(str(ROOT / "mine.jsonnet"), code))["model"]["type"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", results.PAGES, ids=lambda page: page.name)
def test_accuracy_tables_are_those_of_the_records(page):
    text = page.read_text("utf-8")
    without_rows = re.sub(r"(-->\n\n)(?:\|.*\n)+", r"\1", text)
    assert without_rows != text == results.rewritten(without_rows)
