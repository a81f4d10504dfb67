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


def measure(name: str, *command: Any, threads: int = 1) -> None:
    program, *arguments = map(str, command)
    environment, started = {**os.environ, "OMP_NUM_THREADS": str(threads)}, time.perf_counter()
    silent: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments], env=environment, **silent
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed: {command}")
    print(f"| {name} | {time.perf_counter() - started:.2f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


def write_tokens(path: Path, sequences: Any) -> Path:
    with open(path, "w") as file:
        file.writelines(json.dumps({"tokens": tokens}) + "\n" for tokens in sequences)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", help="its sentences are repeated to make the inputs")
    parser.add_argument("--crf", help="a crf_tagger archive, to time the start-up of `allennlp predict`")
    parser.add_argument("--millions", type=int, default=10)
    args = parser.parse_args()
    words = [sentence.tokens for sentence in read_sentences(args.corpus)]
    tokens = [token for sentence in words for token in sentence]
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        path, tag = Path(scratch, "input.jsonl"), ("ncrft", "tag", args.model)
        measure("`ncrft --help`", "ncrft", "--help")
        measure("`ncrft tag`, one sentence", *tag, write_tokens(path, words[:1]))
        if args.crf:
            options = "--predictor", "ncrft_tagger", "--include-package", "ncrft_allennlp"
            measure(
                "`allennlp predict` with `crf_tagger`, one sentence",
                "allennlp",
                "predict",
                args.crf,
                path,
                *options,
            )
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
