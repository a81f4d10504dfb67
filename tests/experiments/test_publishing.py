import json
import random
from html.parser import HTMLParser
from statistics import mean, stdev

import pytest
from seqeval.metrics import accuracy_score, f1_score
from seqeval.metrics.sequence_labeling import get_entities

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.files import write_json
from ncrft_allennlp.experiments.history import training_record
from ncrft_allennlp.experiments.outcomes import Outcome
from ncrft_allennlp.experiments.predictions import Predictions
from ncrft_allennlp.experiments.publishing import publish
from ncrft_allennlp.experiments.runs import EvaluationSet, Run, System

DATA = EvaluationSet("test", "test", "key")
MARKUP = "<script>|*x*[a](b)$\\frac"


def predictions(gold, tags, has_spans=True, word="corpusword"):
    confidences = [[0.9] * len(get_entities(row) if has_spans else row) for row in tags]
    return Predictions(has_spans, [[word] * len(row) for row in gold], gold, tags, confidences, 0.5)


def system(folder, name, model_type, by_seed):
    runs = []
    for seed, found in enumerate(by_seed, 1):
        config = {"model": {"type": model_type}, "train_data_path": str(folder / "train")}
        runs.append(Run(seed, config, folder / model_type / str(seed)))
        write_json({**training_record(None), "versions": None}, runs[-1].record)
        write_json(vars(found), runs[-1].predictions(DATA))
    return System(name, runs)


@pytest.mark.parametrize("has_spans, oracle", [(True, f1_score), (False, accuracy_score)])
def test_the_figures_agree_with_seqeval(tmp_path, has_spans, oracle):
    rng, labels = random.Random(0), ["O", "B-A", "I-A", "B-B"]
    gold = [rng.choices(labels, k=rng.randint(1, 8)) for _ in range(60)]
    systems, scores = [], {}
    for name, noise in (("ncrf_transducer", 0.1), ("crf_tagger", 0.3)):
        runs = [
            [[rng.choice(labels) if rng.random() < noise else t for t in row] for row in gold] for _ in "abc"
        ]
        scores[name] = [100 * oracle(gold, tags) for tags in runs]
        systems.append(system(tmp_path, name, name, [predictions(gold, tags, has_spans) for tags in runs]))
    publish(systems, [DATA], "ncrft compare", tmp_path / "report")

    text = (tmp_path / "report.json").read_text()
    assert "corpusword" not in text and str(tmp_path) not in text
    found = json.loads(text)["sets"][0]["systems"]
    assert list(found) == ["crf_tagger", "ncrf_transducer"]
    for name, expected in scores.items():
        figures = [found[name][key] for key in ("mean", "std", "max")]
        assert figures == pytest.approx([mean(expected), stdev(expected), max(expected)], abs=1e-3)
    left = (100 - mean(scores["ncrf_transducer"])) / (100 - mean(scores["crf_tagger"]))
    removed = found["ncrf_transducer"]["against_baseline"]["errors_removed"]
    assert removed == pytest.approx(100 * (1 - left), abs=1e-3)


def test_confusions_match_spans_by_place_and_skip_unknown_gold():
    gold = [["B-A", "I-A", "B-B", "O", "B-A"], ["B-A", None, "O"]]
    outcome = Outcome(predictions(gold, [["B-A", "O", "B-A", "O", "B-A"], ["B-B", "O", "O"]]))
    assert outcome.confusions == {("A", None): 1, (None, "A"): 1, ("B", "A"): 1, ("A", "A"): 1}
    assert outcome.correct == [False, False, True]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_users_text_stays_text(tmp_path):
    gold = [[f"B-{MARKUP}", "O"], ["O"]]
    systems = [
        system(tmp_path, MARKUP, "crf_tagger", [predictions(gold, gold, word="<iframe>")]),
        system(tmp_path, "other", "rnn_transducer", [predictions(gold, [["O", "O"], ["O"]])]),
    ]
    publish(systems, [DATA], "ncrft compare <script>", tmp_path / "report")
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert not page.tags & {"script", "iframe", "link"}
    assert {MARKUP, "<iframe>"} <= set(page.texts)
    assert page.addresses and all(address.startswith("data:") for address in page.addresses)

    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    page = Page(markdown.render((tmp_path / "report.md").read_text("utf-8")))
    assert not page.tags & {"script", "em", "a"}
    assert page.texts.count(MARKUP) == 3  # a system's row, a system's column and a type's row


def test_systems_must_read_the_same_gold(tmp_path):
    systems = [system(tmp_path, tag, tag, [predictions([[tag]], [["O"]])]) for tag in ("B-A", "B-B")]
    with pytest.raises(UserError, match="different gold tags"):
        publish(systems, [DATA], "", tmp_path / "report")
