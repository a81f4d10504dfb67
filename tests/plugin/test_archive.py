import io
import json
import pickle
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
from allennlp.models.archival import load_archive

from fixtures.make_archive import FIXTURES, make_archive
from ncrft_allennlp import Tagger, UserError
from ncrft_allennlp.plugin.training.running import train_quietly
from tests.plugin.runs import ROOT, tiny_config, write_corpus


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    make_archive(folder)
    return folder / "model.tar.gz"


def check_output(folder):
    cases = list(map(json.loads, (folder / "expected.jsonl").read_text().splitlines()))
    assert any(set(case["tags"]) != {"O"} for case in cases)
    for case, result in zip(cases, Tagger.load(folder).tag([case["input"] for case in cases]), strict=True):
        assert (result.tokens, result.tags) == (case["tokens"], case["tags"])
        assert result.tag_confidences == pytest.approx(case["tag_confidences"], abs=1e-3)
        assert result.probability == pytest.approx(case["probability"], abs=1e-3)


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("archive/format_*")), ids=lambda path: path.name)
def test_an_archive_of_an_earlier_release_gives_its_recorded_output(folder):
    check_output(folder)


def test_a_new_archive_is_tiny_and_names_no_machine_or_user(archive):
    check_output(archive.parent)
    assert archive.stat().st_size < 100_000
    assert not any(str(ROOT).encode() in content for content in files_of(archive).values())
    with tarfile.open(archive) as tar:
        assert {(member.uname, member.uid, member.mtime) for member in tar} == {("", 0, 0)}


def test_it_outlives_its_data_vectors_and_base_model(archive, tmp_path):
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    train_quietly(tiny_config(write_corpus(inputs), epochs=1, local_epochs=1), inputs / "base")
    config = tiny_config(inputs, epochs=2, local_epochs=1, base_archive=str(inputs / "base"))
    train_quietly(config, inputs / "run")
    before = Tagger.load(inputs / "run").tag(["The zebra left Lisbon."])
    moved = shutil.move(inputs / "run" / "model.tar.gz", tmp_path)
    shutil.rmtree(inputs)
    stock = load_archive(moved)
    for tagger in (Tagger.load(moved), Tagger(stock.model, stock.dataset_reader)):
        assert tagger.tag(["The zebra left Lisbon."]) == before


def files_of(archive):
    with tarfile.open(archive) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}


def pack(files, path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for member in members:
            tar.addfile(member)
    return path


def test_a_later_format_asks_for_an_upgrade(archive, tmp_path):
    files = files_of(archive)
    assert files["vocabulary/archive_format.txt"] == b"1\n"
    later = {"vocabulary/archive_format.txt": b"2\n"}
    with pytest.raises(UserError, match="format 2.*Upgrade"):
        Tagger.load(pack(later, tmp_path / "other_files.tar.gz"))
    with pytest.raises(UserError, match="format 2.*Upgrade"):
        load_archive(pack({**files, **later}, tmp_path / "same_files.tar.gz"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: b"not an archive",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-1],
        lambda whole: whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:],
    ],
)
def test_a_damaged_file_is_named(damage, archive, tmp_path):
    (tmp_path / "model.tar.gz").write_bytes(damage(archive.read_bytes()))
    with pytest.raises(UserError, match="model.tar.gz: not a whole model archive"):
        Tagger.load(tmp_path)


def test_a_wrong_path_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "missing.tar.gz"):
        with pytest.raises(UserError, match="no such model"):
            Tagger.load(path)
    with pytest.raises(UserError, match="has no config.json"):
        Tagger.load(pack({"notes.txt": b"hello"}, tmp_path / "notes.tar.gz"))


@pytest.mark.parametrize("kind", ["absolute", "parent", "symlink", "hardlink", "fifo"])
def test_only_plain_files_inside_it_are_unpacked(kind, archive, tmp_path):
    outside = tmp_path / "outside"
    member = tarfile.TarInfo({"absolute": str(outside), "parent": f"../..{outside}"}.get(kind, "link"))
    types = {"symlink": tarfile.SYMTYPE, "hardlink": tarfile.LNKTYPE, "fifo": tarfile.FIFOTYPE}
    member.type, member.linkname = types.get(kind, tarfile.REGTYPE), str(outside)
    with pytest.raises(UserError, match="not a plain file inside"):
        Tagger.load(pack(files_of(archive), tmp_path / "model.tar.gz", member))
    assert not outside.exists()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("dump", [torch.save, pickle.dump])
def test_weights_that_would_call_a_function_are_refused(dump, archive, tmp_path):
    dump({"weight": Touches(tmp_path / "ran")}, weights := io.BytesIO())
    with pytest.raises(UserError, match="plain tensors"):
        Tagger.load(pack({**files_of(archive), "weights.th": weights.getvalue()}, tmp_path / "model.tar.gz"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "encoder, words",
    [
        ({"type": "collections.OrderedDict"}, "no registered Seq2SeqEncoder"),
        ({"_pretrained": {"archive_file": "other.tar.gz", "module_path": "encoder"}}, "_pretrained"),
        ({"transformer_kwargs": {"trust_remote_code": True}}, "trust_remote_code"),
    ],
)
def test_a_config_that_names_code_is_refused(encoder, words, archive, tmp_path):
    files = files_of(archive)
    config = json.loads(files["config.json"])
    config["model"]["encoder"] = encoder
    with pytest.raises(UserError, match=words):
        Tagger.load(pack({**files, "config.json": json.dumps(config).encode()}, tmp_path / "model.tar.gz"))


def test_the_config_is_not_evaluated_as_jsonnet(archive, tmp_path):
    files = files_of(archive)
    with pytest.raises(UserError, match="cannot load"):
        Tagger.load(
            pack({**files, "config.json": files["config.json"] + b" + {}"}, tmp_path / "model.tar.gz")
        )
