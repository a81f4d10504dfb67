"""Time training and tagging beside `crf_tagger`, in turns, on one corpus: `make benchmark ARGS="..."`."""

import argparse
import contextlib
import json
import logging
import os
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from allennlp.training.callbacks import TrainerCallback
from overrides import overrides

from benchmarks import timing
from benchmarks.stock import StockProcess, write_columns
from ncrft_allennlp import Tagger
from ncrft_allennlp.cli.main import main as ncrft
from ncrft_allennlp.corpus import ReadOptions, Sentence, read_sentences
from ncrft_allennlp.plugin.archive import config_in, unpacked
from ncrft_allennlp.plugin.tagging.loading import load_model
from ncrft_allennlp.plugin.tagging.predictor import TaggerPredictor
from ncrft_allennlp.plugin.training.running import train_quietly
from ncrft_allennlp.plugin.training.settings import Wishes, choose_config

DEMO = Path(__file__).parents[1] / "fixtures" / "demo"


def count_tokens(sentences: list[Sentence]) -> int:
    return sum(len(sentence.tokens) for sentence in sentences)


def time_training(
    config: dict[str, Any], tokens: int, folder: Path, stock: StockProcess, batches: int
) -> None:
    """Train ours in full. After each of its epochs, `crf_tagger` trains on so many batches."""
    warm_up()
    stock("train", 5)
    ours, theirs = [], []

    @TrainerCallback.register("take_turns", exist_ok=True)
    class TakeTurns(TrainerCallback):
        @overrides(check_signature=False)
        def on_epoch(self, trainer: Any, metrics: dict[str, Any], **_: Any) -> None:
            ours.append((trainer.name, (tokens, metrics["training_seconds"])))
            theirs.append(stock("train", batches))

    for stage in config["trainer"]["stages"]:
        stage["callbacks"] = ["take_turns"]
    train_quietly(config, folder)
    timing.report("Training, all stages", [epoch for _, epoch in ours], theirs)
    for name in dict.fromkeys(name for name, _ in ours):
        rounds = [(epoch, other) for (stage, epoch), other in zip(ours, theirs) if stage == name]
        timing.report(f"Training, {name} stage", *zip(*rounds))


def warm_up() -> None:
    """A tiny run, which compiles the search or loads it."""
    with tempfile.TemporaryDirectory() as folder:
        train_quietly(choose_config(Wishes(str(DEMO / "dev.conll"), epochs=2)), Path(folder))


def time_command(tagger: Tagger, *arguments: Any) -> float:
    """`ncrft tag` once its model is open."""
    with (
        mock.patch.object(Tagger, "load", lambda *_: tagger),
        open(os.devnull, "w", encoding="utf-8") as nowhere,
        contextlib.redirect_stdout(nowhere),
    ):
        return timing.seconds(ncrft, ["tag", "model", *map(str, arguments)])


def time_tagging(archive: Path, test: list[Sentence], folder: Path, stock: StockProcess, rounds: int) -> None:
    model, reader = load_model(archive)
    with unpacked(archive) as files:
        loader = config_in(files)["validation_data_loader"]
    reader.options = ReadOptions()
    tagger, predictor = Tagger(model, reader), TaggerPredictor(model, reader)
    words, columns = [sentence.tokens for sentence in test], write_columns(test, folder / "test.conll")
    lines = folder / "test.jsonl"
    lines.write_text("".join(json.dumps({"tokens": tokens}) + "\n" for tokens in words))

    def bulk() -> float:
        return timing.seconds(tagger.tag, words)

    races = {
        "`Tagger`, bulk": (bulk, ("tag", words, 64)),
        "`Tagger`, bulk, against batches sorted by length": (bulk, ("tag", words, 64, True)),
        "`ncrft tag`": (lambda: time_command(tagger, columns), ("tag", words, 64)),
        "`Tagger`, one sentence at a time": (
            lambda: timing.seconds(lambda: [tagger.tag([tokens]) for tokens in words]),
            ("tag", words, 1),
        ),
        "`allennlp evaluate`": (
            lambda: timing.evaluate(model, reader, loader, columns),
            ("evaluate", columns),
        ),
        "`allennlp predict`": (lambda: timing.predict(predictor, lines, 1), ("predict", lines, 1)),
        "`allennlp predict --batch-size 64`": (
            lambda: timing.predict(predictor, lines, 64),
            ("predict", lines, 64),
        ),
    }
    stock("tag", words[:64], 64)
    for name, (ours, call) in races.items():
        timing.race(name, count_tokens(test), ours, lambda call=call: stock(*call), rounds)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", default=str(DEMO / "train.conll"))
    parser.add_argument("--dev", default=str(DEMO / "dev.conll"))
    parser.add_argument("--test", default=str(DEMO / "test.conll"))
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument("--vectors", help="100d, to match the baseline's size")
    parser.add_argument("--epochs", type=int, help="(default: as `ncrft train` chooses)")
    parser.add_argument("--model", type=Path, help="time tagging with this archive, and skip training")
    parser.add_argument("--keep", type=Path, help="train into this folder")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3, help="of each tagging test; 0 skips them")
    parser.add_argument("--batches", type=int, default=30, help="that crf_tagger trains on in each turn")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    torch.set_num_threads(args.threads)
    timing.hide_progress_bars()
    options = ReadOptions(args.encoding)
    train, test = (list(read_sentences(path, options)) for path in (args.train, args.test))
    # The baseline fails on a tag that training never showed.
    known = {None, *(tag for sentence in train for tag in sentence.tags)}
    test = [sentence for sentence in test if known.issuperset(sentence.tags)]
    print(f"torch {torch.__version__}, {args.threads} thread(s)\n\n{timing.HEADER}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with StockProcess(write_columns(train, folder / "train.conll"), train[0].has_spans) as stock:
            model = args.model or args.keep or folder / "ours"
            if args.model is None:
                wishes = Wishes(args.train, args.dev, options, vectors=args.vectors, epochs=args.epochs)
                time_training(choose_config(wishes), count_tokens(train), model, stock, args.batches)
            logging.disable(logging.WARNING)
            if args.rounds:
                time_tagging(model, test, folder, stock, args.rounds)
            peaks = timing.peak_megabytes(), stock("peak_megabytes")
    print(f"\nPeak memory: ours {peaks[0]:,.0f} MB, `crf_tagger` {peaks[1]:,.0f} MB")


if __name__ == "__main__":
    main()
