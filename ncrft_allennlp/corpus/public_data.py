"""Where the public corpora and vectors are, and the paths that they get under the data folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ncrft_allennlp.corpus import public_formats
from ncrft_allennlp.corpus.downloads import PublicFile


@dataclass(frozen=True)
class Resource:
    description: str
    terms: str
    files: tuple[PublicFile, ...] = ()
    # For data that may not be fetched: what to do instead. `{data}` stands for the data folder.
    instructions: str = ""


_GITHUB = "https://raw.githubusercontent.com"
_CONLL2000 = f"{_GITHUB}/teropa/nlp/f89bc5a15b516208de1cfe2abe9692b7ed9a43e2/resources/corpora/conll2000"
_CONLL2002 = "https://www.clips.uantwerpen.be/conll2002/ner/data"
_UD_EWT = f"{_GITHUB}/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb"
_WNUT17 = f"{_GITHUB}/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603"
_ANYSTYLE = f"{_GITHUB}/inukshuk/anystyle/9176f8299c379d33a0eeb3d9793e2410bf1f6e2f/res/parser/core.xml"
_USADDRESS = f"{_GITHUB}/datamade/usaddress/2a3037c87652f2d56c1bd71220520efa146bba0e/training/labeled.xml"
_SNIPS = f"{_GITHUB}/MiuLab/SlotGated-SLU/master/data/snips"
_GLOVE = "https://allennlp.s3.amazonaws.com/datasets/glove"
_SENNA = "http://ronan.collobert.com/senna/senna-v3.0.tgz"
_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-crawl"
_ELMO = (
    "https://allennlp.s3.amazonaws.com/models/elmo/2x4096_512_2048cnn_2xhighway/"
    "elmo_2x4096_512_2048cnn_2xhighway"
)

_SHA256 = {
    "conll2000/train.txt": "82033cd7a72b209923a98007793e8f9de3abc1c8b79d646c50648eb949b87cea",
    "conll2000/test.txt": "73b7b1e565fa75a1e22fe52ecdf41b6624d6f59dacb591d44252bf4d692b1628",
    "ud_ewt/en_ewt-ud-train.conllu": "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    "ud_ewt/en_ewt-ud-dev.conllu": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    "ud_ewt/en_ewt-ud-test.conllu": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
    "wnut17/wnut17train.conll": "731820e13f71af324c6b55a1575ec2ce59fbaa2a0806f8f0400b98d56cd6a7a5",
    "wnut17/emerging.dev.conll": "e053b752b8155113ca66e7db08af5f2f5f43ab993694e4774f1ec5bad42312d8",
    "wnut17/emerging.test.annotated": "2aa79b764e56ec9264a1b30fdd9b70195bd00ff400b62edd8f399d5f13c178f0",
}
_SPLITS = ("train", "dev", "test")


def _as_published(folder: str, url: str, *names: str) -> tuple[PublicFile, ...]:
    paths = {name: f"{folder}/{name}" for name in names}
    return tuple(PublicFile(path, (f"{url}/{name}",), _SHA256.get(path)) for name, path in paths.items())


def _split_here(folder: str, url: str, convert: Callable[..., str]) -> tuple[PublicFile, ...]:
    return tuple(
        PublicFile(f"{folder}/{split}.txt", (url,), convert=partial(convert, split=split))
        for split in _SPLITS
    )


def _snips_file(split: str, remote: str) -> PublicFile:
    urls = (f"{_SNIPS}/{remote}/seq.in", f"{_SNIPS}/{remote}/seq.out")
    return PublicFile(f"snips/{split}.txt", urls, convert=public_formats.snips)


RESOURCES = {
    "conll2000": Resource(
        "English chunking",
        "none stated; derived from the Penn Treebank",
        _as_published("conll2000", _CONLL2000, "train.txt", "test.txt"),
    ),
    "conll2002": Resource(
        "Dutch named entities, in Latin-1",
        "research only",
        _as_published("conll2002", _CONLL2002, "ned.train", "ned.testa", "ned.testb"),
    ),
    "conll2003": Resource(
        "English named entities",
        "Reuters research agreement",
        instructions="Obtain the Reuters corpus RCV1, build the files with the annotations and script at "
        "https://www.clips.uantwerpen.be/conll2003/ner/, and put eng.train, eng.testa and eng.testb in "
        "{data}/conll2003/.",
    ),
    "ptb": Resource(
        "Penn Treebank parts of speech",
        "LDC licence",
        instructions="Obtain Treebank-3 (LDC99T42) from the Linguistic Data Consortium. Write the "
        "WSJ sections 0-18, 19-21 and 22-24 to train.txt, dev.txt and test.txt in {data}/ptb/, with a "
        "token and its tag on each line and a blank line after each sentence.",
    ),
    "ud_ewt": Resource(
        "English parts of speech (Universal Dependencies)",
        "CC BY-SA 4.0",
        _as_published("ud_ewt", _UD_EWT, *(f"en_ewt-ud-{split}.conllu" for split in _SPLITS)),
    ),
    "wnut17": Resource(
        "named entities in social media",
        "CC BY 4.0",
        _as_published(
            "wnut17", _WNUT17, "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"
        ),
    ),
    "anystyle": Resource(
        "fields of citations", "BSD-2-Clause", _split_here("anystyle", _ANYSTYLE, public_formats.anystyle)
    ),
    "usaddress": Resource(
        "fields of US addresses", "MIT", _split_here("usaddress", _USADDRESS, public_formats.usaddress)
    ),
    "snips": Resource(
        "slots in voice commands", "CC0", tuple(map(_snips_file, _SPLITS, ("train", "valid", "test")))
    ),
    "glove": Resource("GloVe 6B, 100d", "PDDL", _as_published("vectors", _GLOVE, "glove.6B.100d.txt.gz")),
    "glove-50d": Resource("GloVe 6B, 50d", "PDDL", _as_published("vectors", _GLOVE, "glove.6B.50d.txt.gz")),
    "senna": Resource(
        "SENNA's word vectors, 50d",
        "see the licence in SENNA's distribution",
        (PublicFile("vectors/senna.50d.txt", (_SENNA,), convert=public_formats.senna),),
    ),
    "fasttext-nl": Resource(
        "Dutch fastText vectors, 300d",
        "see fasttext.cc",
        _as_published("vectors", _FASTTEXT, "cc.nl.300.vec.gz"),
    ),
    "elmo": Resource(
        "the original ELMo",
        "see allenai.org",
        tuple(PublicFile(f"elmo/{name}", (f"{_ELMO}_{name}",)) for name in ("options.json", "weights.hdf5")),
    ),
}


def downloaded(address: str) -> str:
    """The copy that `ncrft download` made of a public file, or else the address itself."""
    for resource in RESOURCES.values():
        for file in resource.files:
            if file.urls == (address,) and file.convert is None and Path("data", file.path).is_file():
                return str(Path("data", file.path))
    return address
