"""The transducer as a layer over emission scores."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from overrides import overrides
from torch import Tensor, nn

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.transducer import losses
from ncrft_allennlp.transducer.constraints import constraint_masks
from ncrft_allennlp.transducer.decoding import decode
from ncrft_allennlp.transducer.hypotheses import SILENT, Grammar
from ncrft_allennlp.transducer.labels import LabelSet
from ncrft_allennlp.transducer.linear import as_array
from ncrft_allennlp.transducer.lstm import Lstm
from ncrft_allennlp.transducer.options import MAX_N_BEST, MAX_WIDTH, Beam, check_count
from ncrft_allennlp.transducer.results import Decoded
from ncrft_allennlp.transducer.scorer import LabelScorer, Snapshot, check_choice
from ncrft_allennlp.transducer.search import Sentences, remove_dead_ends
from ncrft_allennlp.transducer.selection import Pruning

Constraint = tuple[Sequence[str | None] | None, Sequence[str]]
_NOT_FINITE = "some scores are NaN or infinite; if training diverged, lower its learning rate"


class ConstraintError(UserError):
    """What is fixed for one sentence of a batch cannot be met."""

    def __init__(self, message: str, sentence: int) -> None:
        super().__init__(message)
        self.sentence = sentence


def _log_weights(labels: LabelSet, weights: Mapping[str, float]) -> Tensor:
    """(K,): each type's log weight, at the labels that open its spans."""
    offsets = np.zeros(len(labels), np.float32)
    for kind, weight in weights.items():
        if kind not in labels.type_index or not 0 < weight < np.inf:
            raise UserError(
                f"type_weights takes positive numbers for {', '.join(labels.types)}; got {kind}: {weight}"
            )
        offsets[(labels.type_of == labels.type_index[kind]) & labels.opens] = np.log(weight)
    return torch.from_numpy(offsets)


class Transducer(nn.Module):
    """Scores label sequences by emissions from any network and by G, an LSTM over the labels so far.

    `labels` is the tag of each emission column, or the number of columns if any order of labels is legal.
    Set `local` for the RNN transducer; otherwise it is the NCRF transducer, whose `potentials` are "raw"
    or "log_softmax". `samples` trains that by Monte Carlo in place of early updates.
    `type_weights` multiplies the odds of each span of a type in decoding, to trade precision for recall.
    """

    is_local: Tensor
    temperature: Tensor

    def __init__(
        self,
        labels: LabelSet | Sequence[str] | int,
        lstm: Lstm | None = None,
        *,
        history: str = "tokens",
        potentials: str = "raw",
        local: bool = False,
        dropout: float = 0.0,
        beam: Beam | None = None,
        training_beam: Beam | None = None,
        samples: int | None = None,
        scheduled_sampling: float = 0.0,
        type_weights: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        check_choice("potentials", potentials, ("raw", "log_softmax"))
        if samples is not None:
            check_count("samples", samples, MAX_WIDTH)
        if isinstance(labels, int):
            labels = [str(label) for label in range(labels)]
        self.labels = labels = labels if isinstance(labels, LabelSet) else LabelSet(labels)
        self.scorer = LabelScorer(labels, lstm or Lstm(10, 50), history, dropout)
        self.potentials, self.samples, self.scheduled_sampling = potentials, samples, scheduled_sampling
        self.beam = beam or Beam()
        self.training_beam = training_beam or self.beam
        # Both are stored with the weights, since they say what the weights mean.
        self.register_buffer("is_local", torch.tensor(local))
        self.register_buffer("temperature", torch.tensor(1.0))
        self._grammar = Grammar(*(getattr(labels, table) for table in Grammar._fields))
        self._log_weights = _log_weights(labels, type_weights) if type_weights else None
        self._merges = bool((self.scorer.symbols[:-1] == SILENT).any())

    @overrides(check_signature=False)
    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
        """The loss, summed over tokens and averaged over sentences.

        `emissions` is (batch, length, K); `tags` and `mask` are (batch, length). A negative tag is unknown.
        """
        flat, lengths, mask = self._flatten(emissions, mask)
        if tags.shape != mask.shape:
            raise UserError(f"tags must have shape {tuple(mask.shape)}, not {tuple(tags.shape)}")
        given = tags[mask].cpu().numpy()[:, None]
        if (given >= len(self.labels)).any():
            raise UserError(f"tags must be less than {len(self.labels)}; got {given.max()}")
        return self.flat_loss(flat, lengths, (given == np.arange(len(self.labels))) | (given < 0))

    def decode(
        self, emissions: Tensor, mask: Tensor | None = None, n_best: int = 1, beam: Beam | None = None
    ) -> Decoded:
        """The best legal paths and their confidences. Shapes are as for the loss."""
        return self.flat_decode(*self._flatten(emissions, mask)[:2], n_best, beam)

    def flat_loss(self, emissions: Tensor, lengths: np.ndarray, gold: np.ndarray) -> Tensor:
        """The loss of sentences that lie end to end. `gold` (tokens, K) marks the possible labels."""
        scorer, scores = self._on_host(emissions, self.training)
        sentences = self._sentences(scores, lengths)._replace(gold=gold.copy())
        self._remove_dead_ends(sentences.gold, sentences.starts, "the gold tags are not a legal sequence")
        pruning = self._pruning(self.training_beam, lengths, fold=not self.training_beam.is_plain)
        problem = losses.Problem(scorer, self._grammar, pruning, sentences, scores)
        with torch.autocast("cpu", enabled=False):
            loss = self._objective(problem).mean()
        if not loss.isfinite():
            raise UserError(_NOT_FINITE)
        return loss.to(emissions.device, torch.float32)

    def flat_decode(
        self,
        emissions: Tensor,
        lengths: np.ndarray,
        n_best: int = 1,
        beam: Beam | None = None,
        constraints: dict[int, Constraint] | None = None,
    ) -> Decoded:
        """Decode sentences that lie end to end. `constraints` is by sentence index."""
        check_count("n_best", n_best, MAX_N_BEST)
        scorer, scores = self._on_host(emissions.detach(), False)
        if self._log_weights is not None:
            scores = scores + self._log_weights
        beam, sentences = beam or self.beam, self._sentences(scores, lengths, constraints)
        pruning = self._pruning(beam.holding(n_best) if n_best > 1 else beam, lengths, True, n_best)
        arrays = decode(scorer.arrays(), self._grammar, pruning, sentences, n_best, float(self.temperature))
        if not np.isfinite(arrays.log_normalisers).all():
            raise UserError(_NOT_FINITE)
        return Decoded(self.labels, sentences.starts, arrays)

    def _objective(self, problem: losses.Problem) -> Tensor:
        """Outside training, no loss is sampled."""
        if problem.scorer.normalise_step:
            if self.training and self.scheduled_sampling:
                return losses.scheduled_sampling_loss(problem, self.scheduled_sampling)
            return losses.local_loss(problem)
        if self.training and self.samples:
            return losses.monte_carlo_loss(problem, self.samples)
        return losses.early_update_loss(problem)

    def _flatten(self, emissions: Tensor, mask: Tensor | None) -> tuple[Tensor, np.ndarray, Tensor]:
        if emissions.dim() != 3:
            raise UserError(f"emissions must be (batch, length, labels), not {tuple(emissions.shape)}")
        mask = emissions.new_ones(emissions.shape[:2], dtype=torch.bool) if mask is None else mask.bool()
        if mask.shape != emissions.shape[:2]:
            raise UserError(f"mask must have shape {tuple(emissions.shape[:2])}, not {tuple(mask.shape)}")
        return emissions[mask], mask.sum(1).cpu().numpy(), mask

    def _on_host(self, emissions: Tensor, with_dropout: bool) -> tuple[Snapshot, Tensor]:
        local = bool(self.is_local)
        normalise = self.potentials == "log_softmax" and not local
        scores = emissions.to("cpu", torch.float32)
        if normalise:
            scores = scores.log_softmax(1)
        return self.scorer.snapshot(normalise, local, with_dropout), scores

    def _sentences(
        self, scores: Tensor, lengths: np.ndarray, constraints: dict[int, Constraint] | None = None
    ) -> Sentences:
        emissions, starts = as_array(scores), np.zeros(len(lengths) + 1, np.int64)
        lengths.cumsum(out=starts[1:])
        if emissions.shape != (starts[-1], len(self.labels)):
            raise UserError(
                f"expected scores of {starts[-1]} tokens for {len(self.labels)} labels, not {emissions.shape}"
            )
        if not np.isfinite(emissions).all():
            raise UserError(_NOT_FINITE)
        allowed, once = (
            np.ones(emissions.shape, bool),
            np.zeros((len(lengths), len(self.labels) + 1), np.int64),
        )
        held = np.zeros(len(emissions), np.int64)
        for index, constraint in (constraints or {}).items():
            try:
                masks = constraint_masks(self.labels, lengths[index], *constraint)
            except UserError as error:
                raise ConstraintError(str(error), index) from None
            tokens = slice(starts[index], starts[index + 1])
            allowed[tokens], once[index], held[tokens] = masks
        self._remove_dead_ends(allowed, starts, "no legal tag sequence meets known_tags and at_most_once")
        return Sentences(starts, emissions, allowed, np.zeros(emissions.shape, bool), once, held)

    def _remove_dead_ends(self, allowed: np.ndarray, starts: np.ndarray, message: str) -> None:
        sentence = remove_dead_ends(self._grammar, allowed, starts)
        if sentence >= 0:
            raise ConstraintError(message, sentence)

    def _pruning(self, beam: Beam, lengths: np.ndarray, fold: bool, at_least: int = 1) -> Pruning:
        beam.check_size(lengths.max(initial=0), at_least)
        per_label = beam.width if beam.is_plain else beam.per_label
        return Pruning(beam.width, float(beam.margin), per_label, at_least, self._merges, fold, 0)
