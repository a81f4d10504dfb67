"""Small runs of the shipped configs."""

import json
from pathlib import Path

from _jsonnet import evaluate_snippet

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "fixtures" / "demo"
TINY = {
    "train": str(DEMO / "train.conll"),
    "dev": str(DEMO / "dev.conll"),
    "vectors": None,
    "word_size": 16,
    "character_filters": 16,
    "hidden_size": 16,
    "num_layers": 1,
    "dropout": 0.1,
    "optimizer": "adam",
    "word_dropout": 0.05,
    "learning_rate": 0.02,
    "batch_size": 16,
    "span_swaps": 0,
    "epochs": 4,
}


def config(name="ner", **fields):
    """A shipped config at a tiny size, on the demo corpus, with some of its hidden fields set."""
    source = f"(import '{name}.jsonnet') + {json.dumps({**TINY, **fields})}"
    return json.loads(evaluate_snippet(str(ROOT / "training_config" / "test"), source))


def train(folder, settings):
    from ncrft_allennlp.plugin.training.running import train_quietly

    return train_quietly(settings, folder)


def write_corpus(path, sentences):
    """Each sentence is a string of token/tag pairs."""
    rows = ["".join(" ".join(pair.rsplit("/", 1)) + "\n" for pair in one.split()) for one in sentences]
    path.write_text("\n".join(rows), "utf-8")
    return str(path)
