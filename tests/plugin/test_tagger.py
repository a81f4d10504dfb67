"""`Tagger`, and the other doors to it."""

import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pytest
import torch
from allennlp.commands.predict import _PredictManager
from allennlp.data import Token
from allennlp.models import load_archive
from allennlp.predictors import Predictor

from ncrft_allennlp import Tagger, UserError
from ncrft_allennlp.cli.main import main
from ncrft_allennlp.corpus import ReadOptions, read_sentences, spans_of, tags_of
from tests.support import DEMO, config, train, write_corpus

WORDS = [sentence.tokens for sentence in read_sentences(DEMO / "test.conll")]


@pytest.fixture(scope="module")
def tagger(trained):
    return Tagger.load(trained() / "model.tar.gz")


def test_results_have_the_documented_fields(tagger):
    for words, result in zip(WORDS, tagger.tag(WORDS, n_best=3)):
        assert result.tokens == words and len(result.tags) == len(result.tag_confidences) == len(words)
        assert [(span.start, span.end, span.label) for span in result.spans] == spans_of(result.tags)
        for span in result.spans:
            assert span["text"] == " ".join(words[span.start : span.end])
            assert result.probability - 1e-9 <= span.confidence <= result.tag_confidences[span.start] + 1e-9
        assert result.n_best[0] == {"tags": result.tags, "probability": result.probability}
        assert len({tuple(one.tags) for one in result.n_best}) == 3
        assert sum(one.probability for one in result.n_best) <= 1 + 1e-9


def test_raw_text_spans_have_exact_offsets(tagger):
    text = "  👩‍👩‍👧 Zoe\u0308\u00a0Ng\tmet 𝒜l. "
    tokens = tagger.tag([text])[0].tokens
    [result] = tagger.tag(
        [{"text": text, "known_tags": ["B-ORG", "B-PER", "I-PER"] + ["O"] * (len(tokens) - 3)}]
    )
    assert [span.text for span in result.spans] == ["👩‍👩‍👧", "Zoe\u0308\u00a0Ng"]
    assert all(text[span.start_char : span.end_char] == span.text for span in result.spans)


def test_empty_input_gives_an_empty_result(tagger):
    assert tagger.tag([]) == []
    results = tagger.tag(["", "Hello", [], "  "], n_best=2)
    assert [len(result.tags) for result in results] == [0, 1, 0, 0]
    assert (results[0].spans, results[0].probability) == ([], 1)


@pytest.mark.parametrize("threads", [1, 2])
def test_batch_order_and_threads_change_nothing(tagger, threads, request):
    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    torch.set_num_threads(threads)
    alone = [tagger.tag([words])[0] for words in WORDS]
    with ThreadPoolExecutor(3) as pool:
        assert all(results == alone * 12 for results in pool.map(tagger.tag, [WORDS * 12] * 3))
    assert torch.get_num_threads() == threads


def test_a_stream_is_lazy_and_gives_what_came_before_a_mistake(tagger):
    assert [one.id for one in islice(tagger.stream({"text": "a b", "id": n} for n in count()), 3)] == [
        0,
        1,
        2,
    ]
    results = tagger.stream(["a", "b", {"tokens": 3}])
    assert [one.tokens for one in islice(results, 2)] == [["a"], ["b"]]
    with pytest.raises(UserError, match="tokens"):
        next(results)


def test_a_huge_token_or_sequence_among_short_ones_is_not_padded(tagger):
    tracemalloc.start()
    results = tagger.tag([*WORDS, ["x" * 100_000], WORDS[0] * 1000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(results[-1].tags) == 1000 * len(WORDS[0]) and peak < 100e6


def test_constraints(tagger):
    words = WORDS[0] + WORDS[1] + WORDS[2]
    [free] = tagger.tag([words])
    types = sorted({span.label for span in free.spans})
    assert len(free.spans) > len(types)
    for [once] in (
        tagger.tag([words], at_most_once=types),
        tagger.tag([{"tokens": words, "at_most_once": types}]),
    ):
        assert sorted(span.label for span in once.spans) == types
    [known] = tagger.tag(
        [{"tokens": words, "known_tags": [None] * 4 + ["I-LOC"] + [None] * (len(words) - 5)}]
    )
    assert known.tags[3][2:] == "LOC" and known.tags[4] == "I-LOC"
    assert known.tag_confidences[4] == pytest.approx(1)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ("text", {}, "list of inputs"),
        ([{"id": 1}], {}, "tokens"),
        ([{"text": "a b", "known_tags": ["O", "I-PER"]}], {}, "no legal tag sequence"),
        ([{"text": "a b", "known_tags": "O O"}], {}, "known_tags must be a list"),
        ([{"text": "a b", "at_most_once": "PER"}], {}, "at_most_once must be a list"),
        ([{"text": "a b", "n_best": "3"}], {}, "n_best must be"),
        (["a"], {"n_best": 10**6}, "from 1 to 1,000"),
        (["a"], {"beam": 10**6}, "from 1 to 10,000"),
        (["a"], {"margin": -1}, "margin"),
        ([["a"] * 4000], {"beam": 10_000, "margin": float("inf")}, "too long for this search"),
        ([["a"] * 200], {"n_best": 1000}, "too long for this search"),
    ],
)
def test_mistakes_are_named(tagger, inputs, options, message):
    with pytest.raises(UserError, match=message):
        tagger.tag(inputs, **options)


@pytest.mark.parametrize("model_type", ["ncrf_transducer", "crf_tagger"])
@pytest.mark.parametrize(("batch_size", "use_reader"), [(1, False), (4, False), (4, True)])
def test_every_door_gives_the_same_answers(trained, tmp_path, capsys, model_type, batch_size, use_reader):
    archive, path = trained(model_type) / "model.tar.gz", tmp_path / "input.jsonl"
    inputs = [
        {"tokens": WORDS[0], "id": [7]},
        {"sentence": "Ann Lee left Oslo.", "n_best": 2},
        {"text": "Hi"},
    ]
    path.write_text("".join(json.dumps(one) + "\n" for one in inputs))
    expected = Tagger.load(archive).tag(inputs)
    assert expected[0].id == [7] and len(expected[1].n_best) == 2
    assert main(["tag", str(archive), str(path)]) == 0
    printed = capsys.readouterr().out
    predictor = Predictor.from_archive(
        load_archive(archive), "ncrft_tagger" if model_type == "crf_tagger" else None
    )
    predictor._dataset_reader.options = ReadOptions(tag_column=None)
    _PredictManager(predictor, str(path), tmp_path / "out", batch_size, False, use_reader).run()
    for output in (printed, (tmp_path / "out").read_text()):
        results = [json.loads(line) for line in output.splitlines()]
        assert [one["tags"] for one in results] == [one.tags for one in expected]
        assert model_type == "crf_tagger" or results == expected


@pytest.mark.parametrize(("coding", "encoding"), [("BIOUL", "BIOUL"), (None, "BIO"), (None, "IOB1")])
def test_a_crf_tagger_is_decoded_as_viterbi_does(tmp_path, coding, encoding):
    sentences = list(read_sentences(DEMO / "dev.conll"))
    rows = [
        zip(one.tokens, tags_of(spans_of(one.tags), len(one.tags), "IOB1" if encoding == "IOB1" else "IOB2"))
        for one in sentences
    ]
    (tmp_path / "train").write_text(
        "\n".join("".join(f"{word} X O {tag}\n" for word, tag in row) for row in rows)
    )
    settings = config(
        model_type="crf_tagger",
        train=str(tmp_path / "train"),
        dev=str(tmp_path / "train"),
        input_size=16,
        shape_size=0,
        epochs=10,
    )
    settings.update(dataset_reader={"type": "conll2003", "convert_to_coding_scheme": coding}, vocabulary={})
    del settings["model"]["text_field_embedder"]["token_embedders"]["token_characters"]
    settings["model"]["label_encoding"], settings["trainer"]["validation_metric"] = encoding, "-loss"
    train(tmp_path / "run", settings)
    predictor = Predictor.from_archive(load_archive(tmp_path / "run/model.tar.gz"), "ncrft_tagger")

    instances = [predictor._dataset_reader.text_to_instance([*map(Token, words)]) for words in WORDS]
    for instance in instances:
        predictor._dataset_reader.apply_token_indexers(instance)
    viterbi = [spans_of(output["tags"]) for output in predictor._model.forward_on_instances(instances)]
    assert (
        any(viterbi)
        and [spans_of(one["tags"]) for one in predictor.predict_batch_instance(instances)] == viterbi
    )


def test_training_calibrates_confidences_on_dev(tmp_path):
    """In training a name is nearly always a person, but on dev only three times in four."""
    corpus = write_corpus(tmp_path / "train", ["Ann/B-PER ran/O"] * 194 + ["Ann/B-ORG ran/O"] * 6)
    dev = write_corpus(tmp_path / "dev", ["Ann/B-PER ran/O"] * 30 + ["Ann/B-ORG ran/O"] * 10)
    assert train(tmp_path / "run", config(train=corpus, dev=dev))["temperature"] > 1.2
    [result] = Tagger.load(tmp_path / "run").tag(["Ann ran"])
    assert np.isclose(result.spans[0].confidence, 0.75, atol=0.02)
