"""Wall time and peak memory of whole commands, start-up included, from one sentence to 10 million tokens."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from ncrft_allennlp.corpus import read_sentences


def measure(name: str | None, *command: Any, threads: int = 1) -> None:
    program, *arguments = map(str, command)
    environment, started = {**os.environ, "OMP_NUM_THREADS": str(threads)}, time.perf_counter()
    silent: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments], env=environment, **silent
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed: {command}")
    if name is not None:
        print(f"| {name} | {time.perf_counter() - started:.2f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


def write_tokens(path: Path, sequences: Any) -> Path:
    with open(path, "w") as file:
        file.writelines(json.dumps({"tokens": tokens}) + "\n" for tokens in sequences)
    return path


def measure_stock_start(folder: Path) -> None:
    """`allennlp predict` with the smallest `crf_tagger`, no plugin, and a predictor that needs no spaCy."""
    corpus, config = folder / "stock.conll", folder / "stock.json"
    corpus.write_text("Ann X O I-PER\nleft X O O\n")
    embedder = {"token_embedders": {"tokens": {"type": "embedding", "embedding_dim": 2}}}
    model = {
        "type": "crf_tagger",
        "text_field_embedder": embedder,
        "encoder": {"type": "pass_through", "input_dim": 2},
    }
    parts = {
        "dataset_reader": {"type": "conll2003"},
        "train_data_path": str(corpus),
        "data_loader": {"batch_size": 1},
    }
    config.write_text(
        json.dumps({**parts, "model": model, "trainer": {"optimizer": "adam", "num_epochs": 1}})
    )
    measure(None, "allennlp", "train", config, "-s", folder / "stock")
    command = "allennlp", "predict", folder / "stock" / "model.tar.gz", corpus, "--use-dataset-reader"
    measure(
        "`allennlp predict` with a tiny `crf_tagger`, one sentence",
        *command,
        "--predictor",
        "text_classifier",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", help="its sentences are repeated to make the inputs")
    parser.add_argument("--millions", type=int, default=10)
    args = parser.parse_args()
    words = [sentence.tokens for sentence in read_sentences(args.corpus)]
    tokens = [token for sentence in words for token in sentence]
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        path, tag = Path(scratch, "input.jsonl"), ("ncrft", "tag", args.model)
        measure("`ncrft --help`", "ncrft", "--help")
        measure("`ncrft tag`, one sentence", *tag, write_tokens(path, words[:1]))
        measure_stock_start(Path(scratch))
        for length in (500, 5000, 50_000):
            stream = cycle(tokens)
            write_tokens(path, (list(islice(stream, length)) for _ in range(500_000 // length)))
            measure(f"`ncrft tag`, 500,000 tokens in sequences of {length:,}", *tag, path)
        write_tokens(path, islice(cycle(words), args.millions * 10**6 * len(words) // len(tokens)))
        for threads in (1, 2):
            measure(
                f"`ncrft tag`, {args.millions} million tokens, {threads} thread(s)",
                *tag,
                path,
                threads=threads,
            )
        path = Path(scratch, "train.conll")
        path.write_bytes(10 * (Path(args.corpus).read_bytes() + b"\n"))
        measure(
            "`ncrft train --epochs 2`, the corpus ten times",
            "ncrft",
            "train",
            path,
            "-o",
            Path(scratch, "run"),
            "--epochs",
            2,
        )


if __name__ == "__main__":
    main()
