import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from seqeval.scheme import BILOU, IOB2, IOBES

from ncrft_allennlp.corpus import Scorer

pytestmark = pytest.mark.filterwarnings("ignore")  # seqeval warns of every empty class
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def corpora(prefixes):
    tag = st.sampled_from(["O"] + [f"{prefix}-{label}" for prefix in prefixes for label in ("X", "y-z")])
    token = st.one_of(st.tuples(tag, tag), tag.map(lambda same: (same, same)))
    sentences = st.lists(st.lists(token, min_size=1, max_size=8), min_size=1, max_size=4)
    return sentences.map(lambda pairs: [[[pair[side] for pair in each] for each in pairs] for side in (0, 1)])


def scored(scorer, gold, predicted):
    for pair in zip(gold, predicted):
        scorer.add(*pair)
    return scorer


def assert_same_as_seqeval(scorer, gold, predicted, **mode):
    ours = scored(scorer, gold, predicted).metrics(per_type=True)
    assert ours["accuracy"] == pytest.approx(seqeval.accuracy_score(gold, predicted))
    assert ours["sequence-accuracy"] == sum(map(list.__eq__, gold, predicted)) / len(gold)
    if not scorer.types():
        assert seqeval.f1_score(gold, predicted, **mode) == ours["f1-measure-overall"] == 0
        return
    report = seqeval.classification_report(gold, predicted, output_dict=True, **mode)
    assert set(report) == {*scorer.types(), "micro avg", "macro avg", "weighted avg"}
    for name, row in [*zip(scorer.types(), scorer.types()), ("overall", "micro avg")]:
        for our_key, key in [("precision", "precision"), ("recall", "recall"), ("f1-measure", "f1-score")]:
            assert ours[f"{our_key}-{name}"] == pytest.approx(report[row][key])


@seeded
@given(corpora("BIES"))
def test_agrees_with_seqeval(corpus):
    assert_same_as_seqeval(Scorer(spans=True), *corpus)


@pytest.mark.parametrize(
    "name, prefixes, scheme", [("IOB2", "BI", IOB2), ("BIOES", "BIES", IOBES), ("BILOU", "BILU", BILOU)]
)
@seeded
@given(data=st.data())
def test_strict_agrees_with_seqeval(name, prefixes, scheme, data):
    scorer = Scorer(spans=True, strict=True, gold_scheme=name, predicted_scheme=name)
    assert_same_as_seqeval(scorer, *data.draw(corpora(prefixes)), mode="strict", scheme=scheme)


@seeded
@given(corpora("BI"))
def test_the_counts_of_workers_add_up(corpus):
    gold, predicted = corpus
    total = Scorer(spans=True)
    for worker in (0, 1):
        part = scored(Scorer(spans=True), gold[worker::2], predicted[worker::2])
        total.merge(pickle.loads(pickle.dumps(part.counts)))
    assert total.report() == scored(Scorer(spans=True), gold, predicted).report()


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("predicted", [[], ["@@UNKNOWN@@", ""], [None, "B-"], ["NN", "-", "B-X", "I-X"]])
def test_no_prediction_raises(predicted, strict):
    assert not any(scored(Scorer(True, strict), [["B-X", "O"]], [predicted]).metrics().values())


def test_unknown_gold_tags_and_the_spans_that_touch_them_are_left_out():
    gold = [["B-X", None, "O", "O", "B-Y", "O"], [None]]
    predicted = [["B-X", "I-X", "B-X", "O", "B-Y", "B-Y"], ["B-X"]]
    scorer = scored(Scorer(spans=True), gold, predicted)
    assert scorer.totals() == (1, 2, 1)
    assert scorer.metrics()["accuracy"] == 3 / 5
    assert scorer.counts["sequences"] == 1


def test_plain_tags_are_never_read_as_spans():
    scorer = scored(Scorer(spans=False), [["IN", "B-X"], ["IN"]], [["IN", "I-X"], ["IN"]])
    assert scorer.metrics() == {"accuracy": 2 / 3, "sequence-accuracy": 0.5}
    assert scorer.metrics(per_type=True)["f1-measure-IN"] == 1


def test_nothing_scored():
    assert set(Scorer(spans=True).metrics().values()) == {0}
