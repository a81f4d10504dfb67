import functools
import gzip
import http.server
import json
import os
import subprocess
import sys
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncrft_allennlp import UserError
from ncrft_allennlp.corpus import ReadOptions, json_lines, lines, read_sentences, spans_of, tables

TOKENS = [["Ada", "Finch", "left", "Oslo"], ["Rain", "fell"]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC"], ["O", "O"]]


def table(row, between="\n", above="", tags=TAGS):
    """The two sentences above, with `row` as the pattern of each line."""
    return above + between.join(
        "".join(
            row.format(word=word, tag=tag, n=n, s=s, first=f"Sentence: {s}" * (n == 1)) + "\n"
            for n, (word, tag) in enumerate(zip(*sentence), start=1)
        )
        for s, sentence in enumerate(zip(TOKENS, tags), start=1)
    )


PLAIN = table("{word} {tag}")
TABS = table("{word}\t{tag}")
CONLLU = (
    "# text = Don't go 10 000 _\n1-2\tDon't" + "\t_" * 8 + "\n"
    "1\tDo\t_\tAUX\tVB\t_\t3\taux\t_\t_\n2\tn't\t_\tPART\tRB\t_\t3\tadvmod\t_\t_\n"
    "2.1\tgo\t_\tVERB\tVB\t_\t_\t_\t_\t_\n3\t10 000\t_\tNUM\tCD\t_\t0\troot\t_\t_\n"
    "4\t_\t_\t_\tNFP\t_\t3\tpunct\t_\t_\n\n"
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.txt", tagged=True, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_sentences(tmp_path / name, ReadOptions(**options), tagged=tagged))

    return read


SAME_SENTENCES = {
    "spaces": table("{word} NN x {tag}"),
    "aligned spaces": table("  {word:8}{tag}  "),
    "aligned tabs": TABS.replace("Ada\t", "Ada\t\t"),
    "trailing tabs": table("{word}\t{tag}\t\t", between="\t\n"),
    "spaces round tabs": table("{word} \t {tag} "),
    "spaces typed for a tab": TABS.replace("left\t", "left "),
    "tab typed for a space": PLAIN.replace("left ", "left\t"),
    "spaces and tabs": table("{word} NN\t{tag}"),
    "commas in a column": table("{word} N,sg {tag}"),
    "blank runs": table("{word} {tag}", between="\n \t\n\n", above="\n\n") + "\n\n",
    "no last line end": PLAIN.rstrip(),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "bom": "\ufeff-DOCSTART- O\n\n" + PLAIN,
    "joined files": table("{word} {tag}", between="\n\ufeff"),
    "utf-16": TABS.encode("utf-16"),
    "utf-16-be": ("\ufeff" + TABS).encode("utf-16-be"),
    "gzip": gzip.compress(PLAIN.encode()),
    "glued marker": table("{word} {tag}", between="-DOCSTART- -DOCSTART- O\n"),
    "other markers": table("{word}\t{tag}", above="-docstart- (1 x)\n", between="<DOCSTART>\tO\n"),
    "metadata": table("{word} NN x {tag}", above="# sent_id = 1\n", between="\n# text = O\n"),
    "comments": table("{word} NN {tag}", above="#\n# a comment\n# newdoc\n", between="\n#id=2\n"),
    "comments among tabs": table("{word}\t{tag}", above="# one\n", between="\n# id 7\tdomain=en\n"),
    "header": table("{word}\t{tag}", above="TOKEN\tNER_Tag\n"),
    "header with spaces": table("{word} {tag}", above="Word Label\n"),
    "header in another language": table("{word};{tag}", above="Wort;Label\n", between=";\n"),
    "header again": table("{word},{tag}", above="word,tag\n", between="\nword,tag\n"),
    "title": table("{word};{tag}", above='sep=;\nThe "best" corpus, v2;\n;\nWords;Tags\n'),
    "csv": table("{word},{tag}"),
    "csv with spaces": table("{word}, {tag}", above="word, tag\n"),
    "quoted csv": table('"{word}","{tag}"', above='"word","tag"\n'),
    "quoted tsv": table('"{word}"\t"{tag}"'),
    "notes": table('{tag},{word},"two\nlines"', above="Label,Token,Notes\n"),
    "first-row ids": table("{first},{word},NN,{tag}", above="Sentence #,Word,POS,Tag\n", between=""),
    "ids": table("{n}\t7\t{s}\t{word}\t{tag}", above="\tdoc_id\tsentence_id\twords\tlabels\n", between=""),
    "ids called id": table("{s},{word},{tag}", above="id,word,tag\n", between=""),
    "ids without header": table("s{s},{word},{tag}", between=""),
    "doubled line ends": table("{s},{word},{tag}\r\r", above="sentence,word,tag\n", between=""),
    "numbered": table("{n}\t{word}\t{tag}", above="#\tsource\n"),
    "tags first": table("{tag}\t{word}"),
    "lower case": PLAIN.replace("B-", "b-").replace("I-", "i-").replace(" O\n", " o\n"),
    "IOB1": PLAIN.replace("B-", "I-"),
    "BIOES": PLAIN.replace("I-", "E-").replace("B-LOC", "S-LOC"),
    "BILOU": PLAIN.replace("I-", "L-").replace("B-LOC", "U-LOC"),
    "json": "\n\n".join(json.dumps({"tokens": a, "ner_tags": b}) for a, b in zip(TOKENS, TAGS)),
    "character spans": '{"text": "Ada Finch left Oslo", "label": [[15, 19, "LOC"], [0, 10, "PER"]]}\n'
    '{"text": "Rain fell", "spans": []}',
}


@pytest.mark.parametrize("form", SAME_SENTENCES)
def test_every_form_gives_the_same_sentences(read, form, caplog):
    sentences = read(SAME_SENTENCES[form])
    assert [(s.tokens, s.tags, s.has_spans) for s in sentences] == list(zip(TOKENS, TAGS, [True, True]))
    assert [(s.tokens, s.tags) for s in read(SAME_SENTENCES[form], tagged=False)] == [
        (t, None) for t in TOKENS
    ]
    assert not caplog.records


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize(
    "token",
    ["#", "#tag", "##", "#a=b", '"', '""', "a\xa0b", "\u3000", "a\u2028b", "\x85", "\x0c", "word", ","],
)
def test_odd_tokens_are_kept(read, token, separator):
    content = f"{token} O\nAda B-PER\n{token} O\n\n{token} B-LOC\n".replace(" ", separator)
    assert [s.tokens for s in read(content)] == [[token, "Ada", token], [token]]


def test_a_token_may_hold_or_be_a_space_in_a_tab_file_or_spreadsheet(read):
    for content in ("New York\tB-LOC\n \tO\nx\tO\n", "word,tag\nNew York,B-LOC\n ,O\nx,O\n"):
        assert read(content)[0].tokens == ["New York", " ", "x"]


def test_an_enormous_token(read):
    assert read("a" * 300_000 + " NN B-X\n")[0].tokens == ["a" * 300_000]


def test_quoted_cells(read):
    assert read('word,tag\n",",O\n"""",O\n')[0].tokens == [",", '"']
    assert read('word\ttag\n","\tO\n""""\tO\n')[0].tokens == [",", '"']


def test_columns_by_number_and_by_name(read):
    content = table("{tag}\t{word}\tx", above="Soort\tWoord\tRest\n")
    assert [s.tags for s in read(content, token_column="woord", tag_column="Soort")] == TAGS
    assert [s.tags for s in read(table("x {word} {tag} O"), token_column=1, tag_column=-2)] == TAGS


def test_span_tags_in_another_column_are_mentioned(read, caplog):
    assert not read(table("{word} {tag} NN"))[0].has_spans
    assert "--tag-column 1" in caplog.text


def test_conllu(read):
    [sentence] = read(CONLLU)
    assert (sentence.tokens, sentence.line) == (["Do", "n't", "10 000", "_"], 3)
    assert sentence.tags == ["AUX", "PART", "NUM", None]
    assert (
        read(CONLLU, tag_column="XPOS")[0].tags
        == read(CONLLU, tag_column=4)[0].tags
        == ["VB", "RB", "CD", "NFP"]
    )


def test_encoding_option(read):
    assert read("Peña B-LOC\n".encode("latin-1"), encoding="latin-1")[0].tokens == ["Peña"]


def test_characters_and_line_ends_that_straddle_chunks(read, monkeypatch):
    monkeypatch.setattr(lines, "_CHUNK_SIZE", 1)
    assert read("é😀 O\r\nb O\r\n".encode("utf-16"))[0].tokens == ["é😀", "b"]


@pytest.mark.parametrize(
    "tags",
    ["NNS -LRB- IN # SYM", "S M L S M", "O PER PER O LOC", "N O S U E L V", "NN E-mail VB DT", "0 1 2"],
)
def test_plain_tags(read, tags):
    [sentence] = read("".join(f"w {tag}\n" for tag in tags.split()))
    assert (sentence.tags, sentence.has_spans) == (tags.split(), False)


def test_a_first_row_that_looks_like_a_header(read):
    assert read("form POS\nit PRP\n's POS\n")[0].tokens == ["form", "it", "'s"]


def test_spans_without_types_and_types_without_prefixes(read):
    assert read("a B\nb M\nc E\nd S\n")[0].tags == ["B", "I", "I", "B"]
    assert read("a PER\nb PER\nc O\n", scheme="IO")[0].tags == ["B-PER", "I-PER", "O"]


def test_orphans_give_one_counted_warning(read, caplog):
    sentences = read(PLAIN + "\na I-LOC\nb I-PER\n\n" + PLAIN)
    assert spans_of(sentences[2].tags) == [(0, 1, "LOC"), (1, 2, "PER")]
    [warning] = caplog.messages
    assert "line 9: 2 span(s)" in warning


def test_unknown_tags(read, caplog):
    assert read("a B-X\nb ?\nc I-X\n? ?\n")[0].tags == ["B-X", None, "I-X", None]
    assert read('{"tokens": ["a", "b", "c"], "tags": [null, "I-X", "?"]}')[0].tags == [None, "I-X", None]
    assert not caplog.records


def test_question_marks_among_plain_tags(read, caplog):
    assert read("Who WP\n? ?\n")[0].tags == ["WP", "?"]
    assert read("Who ?\nme PRP\n? ?\n", scheme="verbatim")[0].tags == ["?", "PRP", "?"]
    assert not caplog.records
    assert read("Who ?\nme PRP\n? ?\n")[0].tags == [None, "PRP", None]
    assert "verbatim" in caplog.text


def test_every_file_is_read_as_the_models_task(read):
    assert read("a I-X\nb ?\nc o\n")[0].tags_as(spans=False) == ["I-X", None, "o"]
    assert read("a O\n")[0].tags_as(spans=True) == ["O"]
    with pytest.raises(UserError, match=r"data\.txt, line 2.*'NN'"):
        read("a O\nb NN\n")[0].tags_as(spans=True)


BAD_INPUT = [
    (PLAIN + "x\n", {}, "line 8: expected 2 columns"),
    (PLAIN + "New York B-LOC\n", {}, "line 8: expected 2 columns"),
    (PLAIN + "\n#tag\n", {}, "line 9: expected 2 columns"),
    (TABS + "x\t\n", {}, "line 8: the tag's column is empty"),
    (TABS + "\tO\n", {}, "line 8: the token's column is empty"),
    (PLAIN + "x 0\n", {}, "line 8: the tag '0'"),
    (PLAIN + "x PER\n", {}, "line 8: the tag 'PER'"),
    (PLAIN + "x B-\n", {}, "line 8: the tag 'B-'"),
    (PLAIN + "x B\n", {}, "line 8: the tag 'B'"),
    (PLAIN + "x S-PER\n", {}, "line 8: the tag 'S-PER'"),
    ("word 0\n" + PLAIN, {}, "line 1: the tag '0'"),
    (PLAIN.replace(" O\n", " 0\n"), {}, "line 3: the tag '0'"),
    ("a O\n" * 3000 + "b BPER\nc I-PER\n", {}, "line 3001: the tag 'BPER'"),
    (PLAIN, {"scheme": "IO"}, "line 1: the tag 'B-PER'"),
    (PLAIN, {"tag_column": 5}, "no column 5"),
    (PLAIN, {"format": "text"}, "no tags"),
    (PLAIN.encode() + b"Pe\xf1a O\n", {}, "line 8: .*--encoding"),
    (PLAIN.encode("utf-16-le"), {}, "line 1: .*--encoding"),
    (PLAIN.encode(), {"encoding": "utf-16"}, "line 1: .*--encoding"),
    (gzip.compress(PLAIN.encode())[:-9], {}, "gzip"),
    (b"PK\x03\x04", {}, "Save it as CSV"),
    ("", {}, "no sentences"),
    ("-DOCSTART- O\n\n", {}, "no sentences"),
    ("word,tag\n", {}, "no sentences"),
    ("Ada\nleft\n", {}, "--tag-column none"),
    ('word,tag\na,O\n",O\nb,O\n', {}, "line 3: bad quoting"),
    ('word,tag\na,O\n",O\nb,O\n",O\n', {}, "line 3: a quote runs on"),
    ("text,label\nAda left for Oslo today,travel\n", {}, "whole sentences"),
    (CONLLU + CONLLU.replace("2.1", "x"), {"format": "conllu"}, "line 13: 'x' is no CoNLL-U id"),
    (
        '{"tokens": ["a"], "tags": ["O"]}\n{"tokens": ["a"], "tags": []}',
        {},
        "line 2: there are 1 tokens but 0",
    ),
    ('{"tokens": ["a"], "ner_tags": [3]}', {}, "line 1: .*numbers"),
    ('{"text": "abc", "spans": [[0, 2, "X"], [1, 3, "Y"]]}', {}, "line 1: .*overlap"),
    ('[\n  {\n    "text": "a"}]', {}, "line 1: this is not JSON"),
    ('{"text": ' + "[" * 100_000, {}, "line 1: this is not JSON"),
]


@pytest.mark.parametrize("content, options, message", BAD_INPUT, ids=[case[2] for case in BAD_INPUT])
def test_bad_input_names_the_file_and_line(read, content, options, message):
    with pytest.raises(UserError, match=rf"data\.txt.*{message}"):
        read(content, **options)


@pytest.mark.parametrize(
    "options", [{"encoding": "hex"}, {"scheme": "x"}, {"format": "xml"}, {"tag_column": 1.5}]
)
def test_bad_options(options):
    with pytest.raises(UserError):
        ReadOptions(**options)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SEQUENCE_LENGTH", 3)
    monkeypatch.setattr(json_lines, "MAX_SEQUENCE_LENGTH", 3)
    for content in (PLAIN, "a b c d", "a, b, c", '{"tokens": ["a", "b", "c", "d"]}'):
        with pytest.raises(UserError, match="line 1: this sequence is longer"):
            read(content, tagged=False)
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 100)
    with pytest.raises(UserError, match="line 2: this line is longer"):
        read("a\n" + "b" * 100_000)


@pytest.mark.parametrize(
    "content",
    [
        "Ada left Oslo",
        "Hello",
        "Drive down I-95",
        "Ada left Oslo\nRain fell today\n",
        "Where is it ?\nWho is she ?\n",
        "Ada Finch\nBo Lund\nCy Marsh\n",
        "12 MAIN ST\n\n34 OAK AVE\n",
        "[1] Finch, A., On kettles, 1990.\n[2] Lund, B., On rain, 1991.\n",
        "1.\tFinch, A. On kettles. 1990.\n2.\tLund, B. On rain. 1991.\n",
        "# Rain\n\nRain fell on Oslo all week.\nHi\n",
        "他去了北京。\n今天下雨。\n",
    ],
)
def test_raw_text_is_recognised(read, content):
    assert [s.text for s in read(content, tagged=False)] == [line for line in content.split("\n") if line]


@pytest.mark.parametrize(
    "content",
    [table("{word}"), table("{word} NN"), table("{word}\tnoun"), PLAIN, PLAIN.replace(" O\n", " 0\n")],
)
def test_columns_are_not_taken_for_raw_text(read, content):
    assert [s.tokens for s in read(content, tagged=False)] == TOKENS


@pytest.mark.parametrize("content", ["Oslo\nBergen\n", "Chicago IL\nAustin TX\n"])
def test_format_settles_what_is_ambiguous(read, content):
    with pytest.raises(UserError, match="--format"):
        read(content, tagged=False)
    assert len(read(content, tagged=False, format="text")) == 2
    assert (
        len(read(content, tagged=False, format="conll")) == len(read(content, "a.conll", tagged=False)) == 1
    )


def test_untagged_files(read):
    assert read("", tagged=False) == read("\n\n", tagged=False) == []
    assert [s.tokens for s in read(table("{word}"), tag_column=None)] == TOKENS
    assert read('Token\n#\n","\nToken\n', "a.csv", tag_column=None)[0].tokens == ["#", ",", "Token"]


@pytest.mark.parametrize(
    "typed", ["Ada left Oslo\n", '{"text": "Ada left Oslo"}\n', "Ada O\nleft O\nOslo O\n\n"]
)
def test_a_sentence_on_stdin_is_read_before_any_more_comes(typed, monkeypatch):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)  # to read on would end the input, and fail the last check, but never hang
    with open(reader) as stdin, open(writer, "wb", buffering=0) as keyboard:
        monkeypatch.setattr(sys, "stdin", stdin)
        sentences = read_sentences("-", tagged=False)
        for _ in range(2):
            keyboard.write(typed.encode())
            assert next(sentences).tokens == ["Ada", "left", "Oslo"]


def test_a_file_streams(tmp_path):
    (tmp_path / "a").write_bytes((PLAIN + "\n").encode() * 5000 + b"\xff")
    assert next(read_sentences(tmp_path / "a")).tags == TAGS[0]


def test_a_url(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(PLAIN.encode()))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.txt.gz"
        environment = {
            **os.environ,
            "CACHED_PATH_CACHE_ROOT": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-m", "ncrft_allennlp", "convert", url, "--to", "conll"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        server.shutdown()
    assert done.stdout == TABS + "\n"


PIECES = [*' \t\n\r,;"#{}[]:?1_', "\n\n", "O", "B-X", "I-X", "word", "tag", "id", "-DOCSTART-", "\ufeff", "é"]


@st.composite
def damaged_files(draw):
    content = draw(st.sampled_from([*SAME_SENTENCES.values(), CONLLU, ""]))
    data = content if isinstance(content, bytes) else content.encode()
    noise = st.binary(max_size=8) | st.lists(st.sampled_from(PIECES)).map(lambda p: "".join(p).encode())
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(noise) + data[start + draw(st.integers(0, 20)) :]
    return data


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(
    data=st.binary() | damaged_files(),
    format=st.sampled_from(["auto", "auto", "conll", "conllu", "csv", "tsv", "jsonl", "text"]),
    tagged=st.booleans(),
)
def test_arbitrary_bytes_give_sentences_or_a_user_error(tmp_path_factory, data, format, tagged):
    path = tmp_path_factory.getbasetemp() / "arbitrary"
    path.write_bytes(data)
    try:
        for sentence in read_sentences(path, ReadOptions(format=format), tagged=tagged):
            assert all(sentence.tokens)
            assert len(sentence.tags) == len(sentence.tokens) if tagged else sentence.tags is None
    except UserError as error:
        assert str(error).startswith(str(path))
