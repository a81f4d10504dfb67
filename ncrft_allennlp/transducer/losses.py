"""The training objectives. Each returns one loss per sentence.

The search runs without gradients. The edges and label histories that carry weight are then scored again
in torch, each once, however many paths share them.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ncrft_allennlp.transducer.evidence import SENTENCE, TOKEN, Evidence, gather
from ncrft_allennlp.transducer.hypotheses import Grammar
from ncrft_allennlp.transducer.scorer import Snapshot
from ncrft_allennlp.transducer.search import Sentences
from ncrft_allennlp.transducer.selection import Pruning


class Problem(NamedTuple):
    """A training batch. `emissions` (tokens, K) is `sentences.emissions` with its gradient."""

    scorer: Snapshot
    grammar: Grammar
    pruning: Pruning
    sentences: Sentences
    emissions: Tensor

    def gather(self, against_gold: bool = False) -> Evidence:
        seed = int(torch.randint(2**31, ())) if self.pruning.samples else 0
        return gather(self.scorer.arrays(), self.grammar, self.pruning, self.sentences, against_gold, seed)

    def within(self, allowed: np.ndarray) -> "Problem":
        """The same batch, searched among these labels and with no gold to follow."""
        return self._replace(sentences=self.sentences._replace(allowed=allowed, gold=np.zeros_like(allowed)))

    def sampling(self, samples: int) -> "Problem":
        return self._replace(pruning=self.pruning._replace(samples=samples))

    def values(self, against_gold: bool = False) -> Tensor:
        """What `evidence.gather` finds for each sentence, with its gradient."""
        evidence = self.gather(against_gold)
        values = torch.from_numpy(evidence.values)
        if not torch.is_grad_enabled():
            return values
        if not len(evidence.steps):
            return values + 0 * sum(tensor.sum() for tensor in (self.emissions, *self.scorer.tensors))
        weighted = self.scorer.edge_scores(self.emissions, evidence) * torch.from_numpy(evidence.weights)
        owners = torch.from_numpy(evidence.steps[:, SENTENCE])
        return values.index_add(0, owners, (weighted - weighted.detach()).double())


def _gold_mass(problem: Problem) -> Tensor:
    """The log mass of the paths that agree with the gold tags: one path, unless some tags are unknown."""
    return problem.within(problem.sentences.gold).values()


def local_loss(problem: Problem) -> Tensor:
    """The RNN transducer's negative log-likelihood."""
    return -_gold_mass(problem)


def scheduled_sampling_loss(problem: Problem, rate: float) -> Tensor:
    """The RNN transducer's loss when G reads the model's own sample at `rate` of the tokens."""
    gold = problem.sentences.gold
    sampled = (torch.rand(len(gold), 1) < rate).numpy()
    # A gold label need not fit the sampled one before it.
    free = problem.grammar._replace(legal=np.ones_like(problem.grammar.legal))
    evidence = problem._replace(grammar=free).within(gold | sampled).sampling(1).gather()
    log_probabilities = problem.scorer.rows(problem.emissions, evidence).log_softmax(1)
    wrong = torch.from_numpy(~gold[evidence.steps[:, TOKEN]])
    losses = -log_probabilities.masked_fill(wrong, -torch.inf).logsumexp(1)
    owners = torch.from_numpy(evidence.steps[:, SENTENCE])
    return losses.new_zeros(len(evidence.values)).index_add(0, owners, losses)


def early_update_loss(problem: Problem) -> Tensor:
    """log Z over the beam and gold, less gold's potential, at the end or where gold falls out."""
    return problem.values(against_gold=True)


def monte_carlo_loss(problem: Problem, samples: int) -> Tensor:
    """The same with Z estimated by importance sampling from the locally normalised model.

    Gold's own term is known, so only the rest of Z is estimated and the loss is never negative.
    """
    rivals = problem.sampling(samples).values()
    return torch.nn.functional.softplus(rivals - _gold_mass(problem))
