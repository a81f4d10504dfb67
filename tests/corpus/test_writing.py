import io

import pytest

from ncrft_allennlp import UserError
from ncrft_allennlp.corpus import ReadOptions, read_sentences, write_conll
from ncrft_allennlp.corpus.comparing import score_file, score_files

WORD = "1\ta\t_\tX\t_\t_\t0\troot\t_\t_"
RANGE = "1-2\tab" + "\t_" * 8

# The source, the tag that every token gets (which is also its gold tag), and the output.
GOLD_FILES = {
    "columns": (
        "-DOCSTART- -X- O\n\n# id = 1\na  N B-X \n\n\nb N B-X\n\n# end = 1\n",
        "B-X",
        "-DOCSTART- -X- O O\n\n# id = 1\na  N B-X B-X\n\n\nb N B-X B-X\n\n# end = 1\n",
    ),
    "tabs": ("a b\t-LRB-\t\n\t\nc\t-LRB-\n", "-LRB-", "a b\t-LRB-\t-LRB-\n\t\nc\t-LRB-\t-LRB-\n"),
    "tags first": ("B-X a\n\nB-X b\n", "B-X", "B-X a B-X\n\nB-X b B-X\n"),
    "conllu": (f"# text = ab\n{RANGE}\n{WORD}\n\n", "X", f"# text = ab\n{RANGE}\t_\n{WORD}\tX\n\n"),
    "csv": (
        'Title\nSentence;Word;Tag;Note\n1;";";B-X;"x\ny"\n2;b;B-X;\n',
        "B-X",
        'Title\nSentence;Word;Tag;Note;predicted\n1;";";B-X;"x\ny";B-X\n2;b;B-X;;B-X\n',
    ),
    "formula": ('word,tag\na,"=1,2"\n', "=1,2", 'word,tag,predicted\na,"=1,2","\'=1,2"\n'),
    "json": ('{"tokens": ["a"], "tags": ["S-X"]}\n', "B-X", "a\tB-X\tB-X\n\n"),
    "character spans": ('{"text": "a", "spans": [[0, 1, "X"]]}\n', "B-X", "a\tB-X\tB-X\n\n"),
}


def tagged_with(tag, source, path):
    path.write_text(source, encoding="utf-8")
    out = io.StringIO()
    # As a tagger that works in batches would, read everything before writing anything.
    write_conll([(s, [tag] * len(s.tokens)) for s in read_sentences(path, tagged=False)], out)
    return out.getvalue()


@pytest.mark.parametrize("form", GOLD_FILES)
def test_a_column_is_appended_and_the_result_can_be_scored(form, tmp_path):
    source, tag, expected = GOLD_FILES[form]
    gold, output = tmp_path / "gold", tmp_path / "output"
    assert tagged_with(tag, source, gold) == expected
    output.write_text(expected, encoding="utf-8")
    assert score_file(str(output), ReadOptions(), strict=True)[0].metrics()["accuracy"] == 1
    assert score_files(str(gold), str(output), ReadOptions(), strict=True).metrics()["accuracy"] == 1


@pytest.mark.parametrize(
    "source, expected",
    [
        ("Ada left\n", "Ada\tO\nleft\tO\n\n"),
        ('{"tokens": []}\n{"tokens": ["a"]}\n', "a\tO\n\n"),
        ("a\nb\n\nc\n", "a\tO\nb\tO\n\nc\tO\n"),
        ("a O\nb O\nc O\nd\n", "a O O\nb O O\nc O O\nd ? O\n"),
        ('{"text": "ab c", "spans": [[0, 1, "X"]]}\n{"text": "d"}', "ab\t?\tO\nc\tO\tO\n\nd\t?\tO\n\n"),
        ("", ""),
    ],
)
def test_sources_with_few_or_no_tags(source, expected, tmp_path):
    assert tagged_with("O", source, tmp_path / "a") == expected


@pytest.mark.parametrize("source, tag", [('{"tokens": ["a\\tb"]}', "O"), ("a O\nb O\n", "B-first name")])
def test_what_would_break_the_columns_is_refused(source, tag, tmp_path):
    with pytest.raises(UserError, match="--to jsonl"):
        tagged_with(tag, source, tmp_path / "a")
