import json

import pytest

from ncrft_allennlp.cli.main import main

BOTH = "-DOCSTART- O O\n\nAda B-PER B-PER\nFinch I-PER I-PER\nleft O B-ORG\nOslo B-LOC I-LOC\n\nRain O O\n"
REPORT = """\
processed 6 tokens with 2 phrases; found: 3 phrases; correct: 2.
accuracy:  66.67%; precision:  66.67%; recall: 100.00%; FB1:  80.00
              LOC: precision: 100.00%; recall: 100.00%; FB1: 100.00  1
              ORG: precision:   0.00%; recall:   0.00%; FB1:   0.00  1
              PER: precision: 100.00%; recall: 100.00%; FB1: 100.00  1
"""


@pytest.fixture
def score(tmp_path, capsys):
    def score(*contents, flags=""):
        paths = [tmp_path / name for name in ("gold", "predicted")[: len(contents)]]
        for path, content in zip(paths, contents):
            path.write_text(content)
        status = main(["score", *map(str, paths), *flags.split()])
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in flags else out

    return score


def test_conllevals_report(score):
    assert score(BOTH) == REPORT


def test_json_and_strict(score):
    lenient, strict = score(BOTH, flags="--json"), score(BOTH, flags="--json --strict")
    assert (lenient["tokens"], lenient["accuracy"], lenient["sequence-accuracy"]) == (5, 0.6, 0.5)
    assert (lenient["recall-LOC"], strict["recall-LOC"], strict["f1-measure-overall"]) == (1, 0, 0.5)


def test_strict_does_not_take_orphans_for_another_scheme(score):
    assert score("a B-X I-X\nb I-X I-X\n", flags="--json --strict")["correct-spans"] == 0
    assert score("a I-X B-X\nb I-X I-X\n", flags="--json --strict")["correct-spans"] == 1


def test_only_conllevals_report_compares_two_schemes_as_written(score, caplog):
    content = "a I-X B-X\nb I-X I-X\n"
    assert score(content, flags="--json")["accuracy"] == 1
    assert "accuracy:  50.00%; precision: 100.00%" in score(content)
    assert "IOB1" in caplog.text


def test_predictions_may_be_anything_but_gold_tags_may_not(score):
    assert score("a B-X junk\nb O 0\nc O ?\n", flags="--json")["accuracy"] == 0
    assert "line 2: the tag '0'" in score("a B-X B-X\nb 0 O\n")


def test_another_gold_column(score):
    assert score("a NN O NN\nb VB B-X NN\n", flags="--json --tag-column 1")["accuracy"] == 0.5


def test_two_files_in_different_formats_and_schemes(score):
    result = score(
        "a I-X\nb I-X\nc O\n", '{"tokens": ["a", "b", "c"], "tags": ["B-X", "E-X", "O"]}', flags="--json"
    )
    assert result["f1-measure-overall"] == result["accuracy"] == 1


@pytest.mark.parametrize(
    "predicted, message",
    [
        ("\n\na O\nx O\n\nc O\n", "gold, line 2 has 'b', but {}predicted, line 4 has 'x'"),
        ("a O\nb O\nc O\n", "gold, line 2 ends the sentence, but {}predicted, line 3 has 'c'"),
        ("a O\nb O\n", "gold, line 4 has 'c', but {}predicted, line 2 ends that file"),
    ],
)
def test_the_first_token_that_differs_is_an_error(score, predicted, message, tmp_path):
    assert message.format(f"{tmp_path}/") in score("a O\nb O\n\nc O\n", predicted)


@pytest.mark.parametrize("content", ["a B-X\nb O\n", '{"tokens": ["a"], "tags": ["O"]}', "word,tag\na,O\n"])
def test_one_file_without_predictions(score, content):
    assert "the gold and the predicted file" in score(content)


def test_one_text_split_in_two_ways_is_scored_by_characters(tmp_path, capsys):
    text = "H. Lee met Bo-Yi."
    gold = {"text": text, "spans": [[0, 6, "PER"], [11, 16, "PER"]]}
    tokens = ["H", ".", "Lee", "met", "Bo", "-", "Yi", "."]
    tags = ["B-PER", "I-PER", "I-PER", "O", "B-PER", "O", "O", "O"]
    (tmp_path / "gold.jsonl").write_text(json.dumps(gold))
    (tmp_path / "guess.jsonl").write_text(json.dumps({"text": text, "tokens": tokens, "tags": tags}))
    assert main(["score", str(tmp_path / "gold.jsonl"), str(tmp_path / "guess.jsonl")]) == 0
    assert "with 2 phrases; found: 2 phrases; correct: 1." in capsys.readouterr().out
