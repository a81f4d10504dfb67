"""`ncrft download` and other readers of URLs, against a server on loopback."""

import gzip
import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import cached_path
import pytest

from ncrft_allennlp.cli.main import main
from ncrft_allennlp.corpus import public_data
from ncrft_allennlp.corpus.vectors import read_vectors
from ncrft_allennlp.errors import UserError


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = self.server.files.get(self.path.rpartition("/")[2])
        self.send_response(404 if body is None else 200)
        for name, value in {"Content-Length": len(body or b""), **self.server.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *args):
        pass


@pytest.fixture
def data(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture(autouse=True)
def server(monkeypatch, data):
    """Serves `files` by their last name. Every public address is pointed at it."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.headers, server.url = {}, {}, f"http://127.0.0.1:{server.server_port}"
        for name, resource in public_data.RESOURCES.items():
            files = [
                replace(file, urls=tuple(f"{server.url}/{url.partition('://')[2]}" for url in file.urls))
                for file in resource.files
            ]
            monkeypatch.setitem(public_data.RESOURCES, name, replace(resource, files=files))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sentences_by_split(folder):
    return [(folder / f"{split}.txt").read_text().split("\n\n")[:-1] for split in ("train", "dev", "test")]


def test_files_go_to_the_data_folder_once(server, data, capsys):
    server.files = {f"ned.{name}": name.encode() + b" \xe9 O\n" for name in ("train", "testa", "testb")}
    expected = {f"conll2002/{name}": body for name, body in server.files.items()}
    assert main(["download", "conll2002"]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines() == [f"data/{name}" for name in expected]
    assert "research only" in err and "100%" in err
    server.files = dict.fromkeys(server.files, b"new")
    assert main(["download", "conll2002"]) == 0
    assert files_in(data) == expected
    assert main(["download", "conll2002", "--force"]) == 0
    assert set(files_in(data).values()) == {b"new"}


def test_checksums_guard_new_and_present_files(server, data, capsys):
    server.files = {"train.txt": b"a B-NP\n"}
    assert main(["download", "conll2000"]) == 1
    assert "wrong checksum" in capsys.readouterr().err and not files_in(data)
    files = public_data.RESOURCES["conll2000"].files
    files[:] = [replace(files[0], sha256=hashlib.sha256(b"a B-NP\n").hexdigest())]
    assert main(["download", "conll2000"]) == 0
    (data / "conll2000/train.txt").write_text("edited")
    assert main(["download", "conll2000"]) == 1
    assert "--force" in capsys.readouterr().err and files_in(data) == {"conll2000/train.txt": b"edited"}


@pytest.mark.parametrize(
    "name, files, headers, message",
    [
        ("glove", {}, {}, "404"),
        ("glove", {"glove.6B.100d.txt.gz": b"abc"}, {"Content-Length": 10}, "7 bytes early"),
        ("glove", {"glove.6B.100d.txt.gz": b"moved"}, {"Content-Type": "text/html"}, "web page"),
        ("anystyle", {"core.xml": b"<dataset>"}, {}, "expected form"),
        ("anystyle", {"core.xml": b"<other/>"}, {}, "no sentences"),
        ("snips", {"seq.in": b"a b\n", "seq.out": b"O\n"}, {}, "expected form"),
        ("senna", {"senna-v3.0.tgz": b"not a tar"}, {}, "expected form"),
        ("conll2003", {}, {}, "eng.train"),
        ("ptb", {}, {}, "Linguistic Data Consortium"),
        ("glov", {}, {}, "Choose from: conll2000"),
    ],
)
def test_a_failure_is_explained_and_leaves_no_file(server, data, capsys, name, files, headers, message):
    server.files, server.headers = files, headers
    assert main(["download", name]) == 1
    assert message in capsys.readouterr().err
    assert not files_in(data)


def test_no_name_lists_the_names(capsys):
    assert main(["download"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(public_data.RESOURCES)


@pytest.mark.parametrize(
    "name, source, record, rows",
    [
        (
            "anystyle",
            "core.xml",
            "<sequence>\n <author>Li &amp; Bo.</author>\n <note>{}</note><note>x</note></sequence>",
            "Li B-author\n& I-author\nBo I-author\n. I-author\n{} B-note\nx B-note",
        ),
        (
            "usaddress",
            "labeled.xml",
            "<AddressString><Number>{}\n</Number> <Name>Old</Name> <Name>Elm,</Name></AddressString>",
            "{} B-Number\nOld B-Name\nElm, I-Name",
        ),
    ],
)
def test_xml_is_converted_and_split(server, data, name, source, record, rows):
    numbers = [*range(100), *range(20)]
    server.files = {source: f"<all>{''.join(map(record.format, numbers))}</all>".encode()}
    assert main(["download", name]) == 0
    train, dev, test = sentences_by_split(data / name)
    assert sorted(train + dev + test) == sorted(map(rows.format, numbers))
    assert len(set(train)) + len(set(dev)) + len(set(test)) == 100 and len(set(train)) > 70


def test_snips_is_converted(server, data):
    server.files = {"seq.in": "play  Zoë \nstop\n".encode(), "seq.out": b"O B-artist \nO\n"}
    assert main(["download", "snips", "-o", str(data / "other")]) == 0
    assert sentences_by_split(data / "other/snips") == [["play O\nZoë B-artist", "stop O"]] * 3


def test_senna_becomes_a_vectors_file(server, data):
    members = {"senna/embeddings/embeddings.txt": b"1 2\n3 4\n", "senna/hash/words.lst": b"!\nthe\n"}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    server.files = {"senna-v3.0.tgz": archive.getvalue()}
    assert main(["download", "senna"]) == 0
    assert files_in(data) == {"vectors/senna.50d.txt": b"! 1 2\nthe 3 4\n"}


def test_vectors_are_read_from_a_url(server, data, request):
    previous = cached_path.get_cache_dir()
    request.addfinalizer(lambda: cached_path.set_cache_dir(previous))
    cached_path.set_cache_dir(data)
    server.files = {"v.txt.gz": gzip.compress(b"a 1 2\n")}
    words, matrix = read_vectors(f"{server.url}/v.txt.gz")
    assert (words, matrix.tolist()) == (["a"], [[1, 2]])
    with pytest.raises(UserError, match="cannot download"):
        read_vectors(f"{server.url}/missing.txt")


def test_a_public_address_is_read_from_its_downloaded_copy(server, data):
    [address] = public_data.RESOURCES["glove"].files[0].urls
    assert public_data.downloaded(address) == address
    (data / "vectors").mkdir()
    (data / "vectors/glove.6B.100d.txt.gz").touch()
    assert public_data.downloaded(address) == "data/vectors/glove.6B.100d.txt.gz"
