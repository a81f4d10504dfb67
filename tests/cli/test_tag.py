"""`ncrft tag`."""

import json

import pytest

from ncrft_allennlp.cli.main import main
from tests.support import DEMO


def tag(capsys, *arguments):
    status = main(["tag", *map(str, arguments)])
    return status, *capsys.readouterr()


def test_raw_text_in_order(trained, tmp_path, capsys):
    lines = ["Ann Lee left Oslo on Friday, she said.", "It rained."]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    status, out, _ = tag(capsys, trained(), tmp_path / "a.txt", "--n-best", 2, "--beam", 9, "--margin", "inf")
    results = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and [(one["text"], len(one["n_best"])) for one in results] == [
        (line, 2) for line in lines
    ]


def test_conll_appends_a_column_that_scores_as_training_did(trained, tmp_path, capsys):
    capsys.readouterr()
    out = tag(capsys, trained(), DEMO / "dev.conll", "--to", "conll")[1]
    assert [line.split()[:-1] for line in out.splitlines()] == [
        line.split() for line in (DEMO / "dev.conll").read_text().splitlines()
    ]
    (tmp_path / "tagged").write_text(out)
    assert main(["score", str(tmp_path / "tagged")]) == 0
    f1 = json.loads((trained() / "metrics.json").read_text())["best_validation_f1-measure-overall"]
    assert f"FB1: {100 * f1:6.2f}" in capsys.readouterr().out.splitlines()[1]


def test_html_keeps_text_as_text(trained, tmp_path, capsys):
    (tmp_path / "a.jsonl").write_text(json.dumps({"tokens": ["<script>x</script>"], "known_tags": ["B-PER"]}))
    out = tag(capsys, trained(), tmp_path / "a.jsonl", "--to", "html")[1]
    assert "&lt;script&gt;" in out and "<script>" not in out and "PER" in out


def test_empty_input_and_mistakes(trained, tmp_path, capsys):
    model, path = trained(), tmp_path / "a.jsonl"
    path.write_text("")
    capsys.readouterr()
    assert tag(capsys, model, path) == (0, "", "")
    path.write_text('{"text": "a"}\n{"text": "b", "known_tags": ["B-NOPE"]}\n')
    status, out, err = tag(capsys, model, path)
    assert json.loads(out)["text"] == "a"
    assert status == 1 and "a.jsonl, line 2" in err and "B-NOPE" in err
    assert "no such model" in tag(capsys, tmp_path / "nowhere", path)[2]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,sentence\n1,"Smith, J. Trees, 2001."\n2,"Jones, K. Big cats, 2002."\n'),
        ("a.csv", 'id,citation,year\n1,"Smith, J. Trees.",2001\n2,"Jones, K. Big cats.",2002\n'),
        ("a.csv", 'citation\n"Smith, J. Trees. Nature, 2001."\n"Jones, K. Big cats. Science, 2002."\n'),
        ("a.tsv", "1\tSmith, J. Trees, 2001.\n2\tJones, K. Big cats, 2002.\n"),
    ],
)
def test_a_table_of_whole_sentences_is_not_read_as_tokens(trained, tmp_path, capsys, name, content):
    (tmp_path / name).write_text(content)
    status, out, err = tag(capsys, trained(), tmp_path / name)
    assert (status, out) == (1, "") and "whole sentences" in err


def test_a_result_can_be_corrected_and_tagged_again(trained, tmp_path, capsys):
    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "Ann  Lee left."}')
    first = json.loads(tag(capsys, trained(), path, "--n-best", 2)[1])
    path.write_text(json.dumps({**first, "known_tags": ["B-ORG", "I-ORG", "O", "?"]}))
    second = json.loads(tag(capsys, trained(), path)[1])
    assert "n_best" not in second
    assert (second["spans"][0]["text"], second["spans"][0]["end_char"]) == ("Ann  Lee", 8)
