"""Time each tagging feature, format and training objective on a span corpus, beside plain `crf_tagger`."""

import argparse
import csv
import gzip
import json
import logging
import math
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks import timing
from benchmarks.corpora import half_hidden, recut
from benchmarks.side_by_side import count_tokens, time_command, warm_up
from benchmarks.stock import StockProcess, write_columns
from ncrft_allennlp import Tagger
from ncrft_allennlp.corpus import Sentence, read_sentences
from ncrft_allennlp.plugin.training.running import train_quietly
from ncrft_allennlp.plugin.training.settings import Wishes, choose_config


def write_formats(sentences: list[Sentence], folder: Path) -> dict[str, Path]:
    columns = write_columns(sentences, folder / "test.conll")
    names = {
        "text": "a.txt",
        "JSON lines": "a.jsonl",
        "CoNLL-U": "a.conllu",
        "CSV": "a.csv",
        "gzip": "a.conll.gz",
    }
    paths, words = {name: folder / file for name, file in names.items()}, [one.tokens for one in sentences]
    paths["text"].write_text("".join(" ".join(tokens) + "\n" for tokens in words))
    paths["JSON lines"].write_text("".join(json.dumps({"tokens": tokens}) + "\n" for tokens in words))
    rows = ["".join(f"{n}\t{token}" + "\t_" * 8 + "\n" for n, token in enumerate(one, 1)) for one in words]
    paths["CoNLL-U"].write_text("\n".join(rows))
    with open(paths["CSV"], "w", newline="") as file:
        cells = [(number, token) for number, tokens in enumerate(words) for token in tokens]
        csv.writer(file).writerows([("sentence", "token"), *cells])
    paths["gzip"].write_bytes(gzip.compress(columns.read_bytes()))
    return {"columns": columns, **paths}


def tagging_cases(tagger: Tagger, test: list[Sentence], folder: Path) -> dict[str, Callable[[], float]]:
    words, types = [one.tokens for one in test], sorted({tag[2:] for one in test for tag in one.tags} - {""})
    known = [
        {"tokens": one.tokens, "known_tags": [one.tags[0]] + [None] * (len(one.tags) - 1)} for one in test
    ]
    tag, paths = partial(timing.seconds, tagger.tag), write_formats(test, folder)
    command = partial(time_command, tagger)
    return {
        "5-best": partial(tag, words, n_best=5),
        "`known_tags`": partial(tag, known),
        "`at_most_once`, one type": partial(tag, words, at_most_once=types[:1]),
        "Width 512, no margin": partial(tag, words, beam=512, margin=math.inf),
        **{f"`ncrft tag` from {name}": partial(command, path) for name, path in paths.items()},
        **{
            f"`ncrft tag --to {to}`": partial(command, paths["columns"], "--to", to)
            for to in ("conll", "html")
        },
    }


def time_objectives(model: str, train: list[Sentence], folder: Path, stock: StockProcess) -> None:
    """Three global epochs that go on from the trained model."""
    whole = write_columns(train, folder / "whole.conll")
    partly = write_columns(list(half_hidden(train, "?", 0.5)), folder / "partly.conll")
    cases: dict[str, tuple[Path, Any]] = {
        "early update": (whole, None),
        "half of the tags unknown": (partly, None),
        "Monte Carlo": (whole, "monte_carlo"),
        "width 128, no margin": (whole, {"width": 128, "margin": None}),
    }
    warm_up()
    for number, (name, (path, objective)) in enumerate(cases.items()):
        config = choose_config(Wishes(str(path), str(whole), base=model))
        config["model"]["objective"], config["validation_data_path"] = objective, None
        config["trainer"]["stages"] = [{**config["trainer"]["stages"][-1], "num_epochs": 3}]
        train_quietly(config, folder / str(number))
        history = json.loads((folder / str(number) / "stage_0" / "result.json").read_text())["history"]
        ours = [(count_tokens(train), epoch["training_seconds"]) for epoch in history]
        timing.report(f"Training, {name}", ours, [stock("train", 30) for _ in history])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("train", help="its first 1,500 sentences are used")
    parser.add_argument("test", help="likewise")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    tagger, (train, test) = (
        Tagger.load(args.model),
        (list(read_sentences(path)) for path in (args.train, args.test)),
    )
    print(timing.HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        folder, part = Path(scratch), test[:1500]
        with StockProcess(write_columns(train, folder / "train.conll"), True) as stock:
            for length in (3, 5000):
                pieces = recut(part, length)
                ours, theirs = partial(timing.seconds, tagger.tag, pieces), partial(stock, "tag", pieces, 64)
                timing.race(
                    f"Sequences of {length:,} tokens", length * len(pieces), ours, theirs, args.rounds
                )
            plain = partial(stock, "tag", [one.tokens for one in part], 64)
            for name, ours in tagging_cases(tagger, part, folder).items():
                timing.race(name, count_tokens(part), ours, plain, args.rounds)
            time_objectives(args.model, train[:1500], folder, stock)


if __name__ == "__main__":
    main()
