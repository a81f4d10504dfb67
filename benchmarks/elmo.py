"""Time epochs with random weights of ELMo's real size, beside `crf_tagger` with the stock ELMo embedder."""

import argparse
import json
import tempfile
from pathlib import Path

import torch
from allennlp.common import Params

from benchmarks import timing
from benchmarks.side_by_side import count_tokens, warm_up
from benchmarks.stock import StockProcess, write_columns
from fixtures.make_tiny_elmo import FULL, write_elmo
from ncrft_allennlp.corpus import read_sentences
from ncrft_allennlp.plugin.training.running import train_quietly
from ncrft_allennlp.plugin.training.settings import CONFIGS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="a span corpus")
    parser.add_argument("--sentences", type=int, default=320)
    args = parser.parse_args()
    torch.set_num_threads(1)
    sentences = list(read_sentences(args.train))[: args.sentences]
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = dict(zip(("options_file", "weight_file"), map(str, write_elmo(folder / "elmo", FULL))))
        train = write_columns(sentences, folder / "train.conll")
        config = Params.from_file(CONFIGS / "ner_elmo.jsonnet").as_dict(quiet=True)
        config.update(train_data_path=str(train), validation_data_path=None, include_in_archive=None)
        embedders = config["model"]["text_field_embedder"]["token_embedders"]
        embedders["elmo"].update(files)
        embedders["tokens"]["pretrained_file"] = None
        train_quietly(config, folder / "run")
        results = sorted((folder / "run").glob("stage_*/result.json"))
        epochs = [epoch for result in results for epoch in json.loads(result.read_text())["history"]]
        first, *later = ((count_tokens(sentences), epoch["training_seconds"]) for epoch in epochs)
        elmo = {
            "indexer": "elmo_characters",
            "embedder": {"type": "elmo_token_embedder", **files},
            "size": 1024,
        }
        with StockProcess(train, True, elmo) as stock:
            theirs = stock("train", len(sentences) // 16)
    print(timing.HEADER)
    timing.report("First epoch", [first], [theirs])
    timing.report("Later epochs", later, [theirs] * len(later))


if __name__ == "__main__":
    main()
