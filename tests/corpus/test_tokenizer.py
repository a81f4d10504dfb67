import re
import unicodedata
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncrft_allennlp.corpus.tokenizer import Tokenizer
from ncrft_allennlp.errors import UserError

# Training tokens in a corpus's style, then new text and its tokens in that style.
STYLES = {
    "addresses": (
        "12 N. Elm St., Apt. 4, Salem, OR 97301-1234 # 7",
        "9 W. Oak Ave., Ste. 3-B, Troy",
        "9 W. Oak Ave., Ste. 3-B, Troy",
    ),
    "citations": (
        "Ames , B . ( 1999 ) . Bell ' s co - op & more . pp . 10 - 012 . http : / / www . x . org " * 40,
        "O'Neil, J.R. (2004). Long-range tags, 3.5, pp. 1–9... http://a.org/b_c",
        "O ' Neil , J . R . ( 2004 ) . Long - range tags , 3 . 5 , pp . 1 – 9 . . . http : / / a . org / b_c",
    ),
    "newswire": (
        "Mr. Ames 's U.S. firm did n't sell 1,200.5 well-made units - on 3/8 -- O'Hara said , .",
        "Dr. O'Neil's long-range U.N. plan won't cost $3,000.50 -- they're sure.",
        "Dr. O'Neil 's long-range U.N. plan wo n't cost $ 3,000.50 -- they 're sure .",
    ),
    "universal dependencies": (
        "Ames 's well - made , non-stop e-mail does n't cost 4.5 :) so - called .",
        "A long-range anti-war plan isn't Kim's :-)",
        "A long - range anti-war plan is n't Kim 's :-)",
    ),
    "tweets": (
        "RT @ames : I'm sure it 's #great , don't go !! http://t.co/x1 :) w/o pre-show",
        "@kim_9: I'll see Bo's #show, can't wait!!! (http://t.co/Ab3).",
        "@kim_9 : I'll see Bo 's #show , can't wait !!! ( http://t.co/Ab3 ) .",
    ),
    "dutch": (
        "De SP'ers en opa's betalen 20 fr. en 10,8 fr. , zie tel. of tel. .",
        "De auto's kosten 3,5 fr. per dag.",
        "De auto's kosten 3,5 fr. per dag .",
    ),
    "french": (
        "L' homme qu' il voit , d' ici , est là .",
        "L'école d’Anne est là.",
        "L' école d’ Anne est là .",
    ),
    "chinese characters": ("我 在 北 京 ， 2 0 年 。", "他去上海IBM 12次。", "他 去 上 海 I B M 1 2 次 。"),
    "chinese with latin words": ("我 在 IBM 工 作 2020 年 。", "他去NASA了12次。", "他 去 NASA 了 12 次 。"),
}
TOKENIZERS = [Tokenizer(), *(Tokenizer.fit(Counter(style[0].split())) for style in STYLES.values())]
CLUSTERS = ["👩‍👩‍👧‍👦", "👍🏽", "🇳🇱", "1️⃣", "#️⃣", "❤️‍🔥", "e\u0301", "कि", "\u1112\u1161\u11ab"]
CLUSTERS.append("🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f")
PIECES = [*"aZ1 .,-'/@#:)&京\n\u0301", "n't", "'s", "Mr.", "http://", "www.", *CLUSTERS]


def tokens(tokenizer, text):
    return [text[start:end] for start, end in tokenizer.offsets(text)]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("", ""),
        (" \t\n\ufeff", ""),
        ('"Hello," she said (twice).', '" Hello , " she said ( twice ) .'),
        ("I can't, he'd say: DON'T.", "I ca n't , he 'd say : DO N'T ."),
        ("Mr. J. Ames left the U.S. at 10:30.", "Mr. J. Ames left the U.S. at 10:30 ."),
        ("AT&T's plan B.", "AT&T 's plan B ."),
        ("It ended.Then...", "It ended . Then ..."),
        ("See https://a.org/b?c=1, or kim.li@a.org.", "See https://a.org/b?c=1 , or kim.li@a.org ."),
        ("Paris/London, 1/2\u00a0km", "Paris / London , 1/2 km"),
        ("🇳🇱🇧🇪ok😀😀", "🇳🇱 🇧🇪 ok 😀 😀"),
    ],
)
def test_default_is_like_a_treebank(text, expected):
    assert tokens(Tokenizer(), text) == expected.split()


@pytest.mark.parametrize("style", STYLES)
def test_fit_follows_the_training_tokens(style):
    training, text, expected = STYLES[style]
    assert tokens(Tokenizer.fit(Counter(training.split())), text) == expected.split()


@pytest.mark.parametrize("training", ["", "Kim lives in Oslo ."])
def test_a_silent_corpus_gets_the_default(training):
    assert Tokenizer.fit(Counter(training.split())) == Tokenizer()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_tokens_cover_the_text_and_keep_clusters_whole(pieces):
    text = "".join(pieces)
    piece_edges = {len("".join(pieces[:count])) for count in range(len(pieces) + 1)}
    inside_clusters = {
        position
        for match in re.finditer("|".join(map(re.escape, CLUSTERS)), text)
        for position in range(match.start() + 1, match.end())
    } - piece_edges
    for tokenizer in TOKENIZERS:
        assert "".join(tokens(tokenizer, text)) == "".join(text.split())
        for _, end in tokenizer.offsets(text):
            assert end not in inside_clusters
            assert end == len(text) or not unicodedata.category(text[end]).startswith("M")


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_string_form_round_trips(tokenizer):
    assert Tokenizer.from_string(tokenizer.to_string()) == tokenizer


def test_a_stored_string_keeps_its_meaning():
    tokenizer = Tokenizer.from_string("words abbreviations numbers blz.")
    assert tokens(tokenizer, "blz. 3.5 a-b") == ["blz.", "3.5", "a", "-", "b"]


@pytest.mark.parametrize("description", ["", "spacy", "words sparkles", "words (a+)+.", "whitespace hyphens"])
def test_a_bad_string_is_refused(description):
    with pytest.raises(UserError, match="tokenizer"):
        Tokenizer.from_string(description)
