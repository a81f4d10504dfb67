import json

import pytest

from ncrft_allennlp.cli.main import main

COLUMNS = "Åsa\tB-PER\nLund\tI-PER\nBo\tB-PER\n#\tO\nx\t?\n\n"


@pytest.fixture
def convert(tmp_path, capsys):
    def convert(content, flags):
        (tmp_path / "data").write_text(content, encoding="utf-8")
        status = main(["convert", str(tmp_path / "data"), *flags.split()])
        out, err = capsys.readouterr()
        return err if status else out

    return convert


def test_to_jsonl(convert):
    assert json.loads(convert('{"id": 3, "text": "to Oslo", "spans": [[3, 7, "LOC"]]}', "--to jsonl")) == {
        "id": 3,
        "text": "to Oslo",
        "tokens": ["to", "Oslo"],
        "tags": ["O", "B-LOC"],
        "spans": [{"start": 1, "end": 2, "label": "LOC", "text": "Oslo", "start_char": 3, "end_char": 7}],
    }


@pytest.mark.parametrize("form", ["jsonl", "conll"])
@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES", "BILOU", "BMES"])
def test_round_trip(convert, form, scheme):
    assert convert(convert(COLUMNS, f"--to {form} --to-scheme {scheme}"), "--to conll") == COLUMNS


def test_io_says_what_it_loses(convert, caplog):
    assert convert(COLUMNS, "--to conll --to-scheme io") == COLUMNS.replace("B-", "I-")
    assert "1 span(s) joined" in caplog.text


def test_plain_and_untagged_files(convert):
    assert json.loads(convert("a DT O\n", "--tag-column 1")) == {"tokens": ["a"], "tags": ["DT"], "spans": []}
    assert convert("Rain fell.\n", "--to conll --tag-column none") == "Rain\nfell\n.\n\n"
    assert "needs tags that mark spans" in convert("a DT\n", "--to-scheme BIOES")
