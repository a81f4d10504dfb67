from pathlib import Path

from fixtures.make_demo_corpus import write_corpus

DEMO = Path(__file__).parents[1] / "fixtures" / "demo"


def names(split):
    rows = map(str.split, (DEMO / f"{split}.conll").read_text().splitlines())
    return {row[0] for row in rows if row and row[1] != "O"}


def test_the_script_writes_the_committed_demo_corpus(tmp_path):
    write_corpus(tmp_path)
    for split in ("train", "dev", "test"):
        assert (tmp_path / f"{split}.conll").read_text() == (DEMO / f"{split}.conll").read_text()


def test_dev_and_test_hold_unseen_names():
    for split in ("dev", "test"):
        assert len(names(split) - names("train")) > len(names(split)) / 4
