import io
from html.parser import HTMLParser

import pytest

from ncrft_allennlp.corpus.html import write_html


class Page(HTMLParser):
    """What a reader sees: each paragraph's text, and each mark's text and label."""

    def __init__(self, *results):
        super().__init__()
        self.open, self.elements, self.paragraphs, self.marks = [], set(), [], []
        out = io.StringIO()
        write_html(results, out)
        self.feed(out.getvalue())
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.elements.add((tag, *sorted(name for name, _ in attributes)))
        self.open += [tag] * (tag != "meta")
        self.paragraphs += [""] * (tag == "p")
        self.marks += [["", ""]] * (tag == "mark")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if "mark" in self.open:
            self.marks[-1]["small" in self.open] += data
        if "p" in self.open and "small" not in self.open:
            self.paragraphs[-1] += data


def result(name="Kim Li", label="PER", **fields):
    span = {"start": 1, "end": 2, "label": label, "text": name, "confidence": 0.974}
    return {"tokens": ["😀", name, "!"], "tags": ["O", f"B-{label}", "O"], "spans": [span], **fields}


@pytest.mark.parametrize("key", ["text", "sentence"])
def test_raw_text_keeps_its_spacing(key):
    tagged = result(**{key: "😀\n Kim Li!"})
    tagged["spans"][0].update(start_char=3, end_char=9)
    page = Page(tagged)
    assert (page.paragraphs, page.marks) == (["😀\n Kim Li!"], [["Kim Li", "PER 97%"]])


@pytest.mark.parametrize("fields", [{}, {"text": "😀 something else!"}, {"sentence": 7}])
def test_tokens_are_joined_by_spaces(fields):
    page = Page(result(**fields))
    assert (page.paragraphs, page.marks) == (["😀 Kim Li !"], [["Kim Li", "PER 97%"]])


def test_plain_tags_show_on_every_token():
    page = Page({"tokens": ["Go", "!"], "tags": ["VB", "."], "spans": [], "tag_confidences": [0.5, 1.0]})
    assert page.marks == [["Go", "VB 50%"], ["!", ". 100%"]]


def test_sentences_without_spans_have_no_marks():
    page = Page(
        {"tokens": ["a", "<"], "tags": ["O", "O"], "spans": []}, {"tokens": [], "tags": [], "spans": []}
    )
    assert (page.paragraphs, page.marks) == (["a <", ""], [])


def test_markup_in_text_labels_and_ids_stays_text():
    markup = """"'></p><i title="x">&amp;<!--"""
    page = Page(result(markup, markup, id=markup))
    assert page.marks == [[markup, f"{markup} 97%"]]
    assert page.elements == Page(result(id=1)).elements


def test_each_result_is_written_before_the_next_is_read():
    out = io.StringIO()

    def results():
        yield result("Ada")
        assert "Ada" in out.getvalue()

    write_html(results(), out)
