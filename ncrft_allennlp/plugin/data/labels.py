"""Labels in the vocabulary. They are BIOES under the names that `crf_tagger` knows it by: BIOUL."""

from collections.abc import Sequence

from allennlp.data import Vocabulary

from ncrft_allennlp.transducer import LabelSet

LABELS = "labels"
# `crf_tagger` scores label indices, so a gold type that training never showed needs labels to be missed in.
UNSEEN = "@@UNSEEN@@"


def labels_of_type(kind: str) -> list[str]:
    return [prefix + kind for prefix in ("B-", "I-", "L-", "U-")]


def bioul(tags: Sequence[str | None]) -> list[str | None]:
    """IOB2 tags, some of which may be unknown, with the last token of each span marked."""
    return [
        tag
        if tag is None or tag == "O" or (following is not None and following[0] == "I")
        else ("U" if tag[0] == "B" else "L") + tag[1:]
        for tag, following in zip(tags, [*tags[1:], "O"])
    ]


def entries(vocabulary: Vocabulary, namespace: str = LABELS) -> list[str]:
    names = vocabulary.get_index_to_token_vocabulary(namespace)
    return [names[index] for index in range(len(names))]


def label_set(vocabulary: Vocabulary, namespace: str = LABELS, iob1: bool = False) -> LabelSet:
    """The labels that may be output."""
    return LabelSet([name for name in entries(vocabulary, namespace) if UNSEEN not in name], iob1)


def marks_spans(vocabulary: Vocabulary, namespace: str = LABELS) -> bool:
    """Whether the labels are those that `tagged_corpus` gives a span task."""
    names = vocabulary.get_token_to_index_vocabulary(namespace)
    first = next((name for name in names if name != "O"), "")
    return "O" in names and all(label in names for label in labels_of_type(first[2:]))
