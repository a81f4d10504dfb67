"""Known tags and at-most-once types against enumeration."""

import math
import random

import numpy as np
import pytest
import torch

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.transducer import Beam, Transducer
from tests.transducer import twin
from tests.transducer.twin import BIOES, IOB2, PLAIN

LENGTH = 5


def meets(tags, known, once):
    return all(k in (None, tag) for k, tag in zip(known, tags)) and all(
        tags.count(f"B-{t}") <= 1 for t in once
    )


def decode(layer, emissions, known, once, **options):
    return layer.flat_decode(emissions, np.array([len(emissions)]), constraints={0: (known, once)}, **options)


@pytest.mark.parametrize("history", ["tokens", "spans"])
@pytest.mark.parametrize("names", [BIOES, IOB2])
def test_an_answer_is_found_whenever_one_exists(names, history):
    torch.manual_seed(0)
    layer, draw, outcomes = Transducer(names, history=history), random.Random(0), set()
    every = [twin.iob2(names, path) for path in twin.legal_paths(names, LENGTH)]
    for _ in range(300):
        known = draw.choices([None, *IOB2], [8, 1, 1, 1, 1, 1], k=LENGTH)
        once, emissions = draw.sample("XY", draw.randrange(3)), 20 * torch.randn(LENGTH, len(names))
        possible = [tags for tags in every if meets(tags, known, once)]
        outcomes.add(bool(possible))
        if not possible:
            with pytest.raises(UserError, match="no legal tag sequence"):
                decode(layer, emissions, known, once)
            continue
        assert decode(layer, emissions, known, once, beam=Beam(1, 0.0)).tags[0] in possible
        wide = decode(layer, emissions, known, once, beam=Beam(2000, math.inf), n_best=1000)
        assert sorted(tags for tags, _ in wide.n_best_tags[0]) == sorted(possible)
        assert sum(probability for _, probability in wide.n_best_tags[0]) == pytest.approx(1)
    assert outcomes == {True, False}


def test_a_type_is_saved_for_its_best_place():
    emissions = torch.zeros(30, 9)
    emissions[:, 0], emissions[2, 4], emissions[25, 4] = 30, 50, 60
    assert [span[:3] for span in decode(Transducer(BIOES), emissions, None, ["X"]).spans[0]] == [
        (25, 26, "X")
    ]


@pytest.mark.parametrize(
    ("names", "known", "once", "message"),
    [
        (BIOES, ["B-Z", None], [], "unknown tag 'B-Z'"),
        (BIOES, ["X", None], [], "unknown tag 'X'"),
        (BIOES, [None], [], "1 entries for 2 tokens"),
        (BIOES, None, ["Z"], "unknown type 'Z'"),
        (PLAIN, ["JJ", None], [], "unknown tag 'JJ'"),
        (PLAIN, None, ["NN"], "plain tags"),
    ],
)
def test_mistakes_are_named(names, known, once, message):
    with pytest.raises(UserError, match=message):
        decode(Transducer(names), torch.zeros(2, len(names)), known, once)
