"""The transducer written plainly from its definition, with torch's own LSTM and no search."""

import itertools

import torch

BIOES = ["O", "B-X", "I-X", "E-X", "S-X", "B-Y", "I-Y", "E-Y", "S-Y"]
IOB2 = ["B-X", "I-X", "O", "B-Y", "I-Y"]
PLAIN = ["NN", "VB", "IN"]


def is_legal(tags, names, finished=True):
    if names == PLAIN:
        return True
    for before, tag in zip(["O", *tags], [*tags, "O"] if finished else tags):
        continues = before[0] in "BI" and tag[0] in "IE" and before[2:] == tag[2:]
        must_continue = tag[0] in "IE" or (names == BIOES and before[0] in "BI")
        if must_continue and not continues:
            return False
    return True


def legal_paths(names, length):
    paths = itertools.product(range(len(names)), repeat=length)
    return [path for path in paths if is_legal([names[label] for label in path], names)]


def iob2(names, path):
    prefixes = {"E-": "I-", "S-": "B-"}
    return [prefixes.get(names[label][:2], names[label][:2]) + names[label][2:] for label in path]


def prediction(scorer, symbols):
    """G's output after <bos> and these symbols."""
    lstm = scorer.lstm
    hidden = cell = torch.zeros(1, lstm.hidden_size)
    for symbol in [-1, *symbols]:
        hidden, cell = torch.lstm_cell(
            scorer.embeddings[symbol][None],
            (hidden, cell),
            lstm.input_weight.t(),
            lstm.recurrent_weight.t(),
            lstm.bias,
            0 * lstm.bias,
        )
    return hidden[0] @ scorer.readout + scorer.readout_bias


def potential(layer, history, emissions, path):
    """u(y, x) of a whole path or of a prefix."""
    names, scorer, local = layer.labels.names, layer.scorer, bool(layer.is_local)
    normalised = layer.potentials == "log_softmax" and not local
    end, types = len(names), layer.labels.types

    def symbol(label):
        if history == "tokens":
            return label if label != end else None
        if label == end:
            return len(types)
        if names == PLAIN:
            return label
        return types.index(names[label][2:]) if names[label][0] in "BS" else None

    def label_scores(before):
        g = prediction(scorer, [symbol(label) for label in before if symbol(label) is not None])
        g = g.log_softmax(0) if normalised else g
        psi = torch.stack([torch.tensor(0.0) if symbol(k) is None else g[symbol(k)] for k in range(end + 1)])
        return psi + scorer.chain[before[-1] if before else end]

    total = 0
    for position, label in enumerate(path):
        f = emissions[position].log_softmax(0) if normalised else emissions[position]
        scores = f + label_scores(path[:position])[:end]
        total = total + (scores.log_softmax(0) if local else scores)[label]
    if len(path) == len(emissions) and not local:
        total = total + label_scores(path)[end]
    return total


def early_update(layer, emissions, gold, width):
    """The paper's loss, and the step at which it is taken."""
    names, beam = layer.labels.names, [()]
    for step in range(1, len(gold) + 1):
        longer = [(*path, label) for path in beam for label in range(len(names))]
        longer = [path for path in longer if is_legal([names[k] for k in path], names, step == len(gold))]
        beam = sorted(longer, key=lambda path: -potential(layer, "tokens", emissions, path).item())[:width]
        if gold[:step] not in beam:
            break
    scores = torch.stack([potential(layer, "tokens", emissions, path) for path in {*beam, gold[:step]}])
    return scores.logsumexp(0) - potential(layer, "tokens", emissions, gold[:step]), step
