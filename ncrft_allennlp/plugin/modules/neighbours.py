"""A side task for F: each direction of its first layer guesses at the token that it will read next."""

import numpy as np
import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from overrides import overrides
from torch import Tensor, nn
from torch.nn import functional

from ncrft_allennlp.plugin.data.fields import NO_LABEL, unpadded
from ncrft_allennlp.transducer.linear import Linear, linear

KEY_SIZE, RIVALS = 64, 128


class NeighbourTask(nn.Module, FromParams):
    """`tags` weighs the loss of guessing that token's label, and `words` that of picking its embedding from
    among `RIVALS` others of the batch. Neither can be read off the word itself, so F has to learn contexts.

    The encoder leaves its tensors in `seen`, and the `staged` trainer asks for the loss.
    """

    def __init__(
        self, input_size: int, hidden_size: int, num_labels: int, tags: float = 0.2, words: float = 0.15
    ) -> None:
        super().__init__()
        if min(tags, words) < 0:
            raise ConfigurationError("The weights of the neighbours task cannot be negative.")
        self.tags, self.words = tags, words
        self.labels = nn.ModuleList(Linear(hidden_size, num_labels) for _ in range(2))
        self.queries = nn.ModuleList(Linear(hidden_size, KEY_SIZE) for _ in range(2))
        self.keys = Linear(input_size, KEY_SIZE)
        self.seen: tuple[Tensor, Tensor, np.ndarray] | None = None

    @overrides(check_signature=False)
    def forward(self, inputs: Tensor, states: Tensor, lengths: np.ndarray, labels: Tensor) -> Tensor:
        """The loss, summed over tokens. `labels` is (batch, length); the others lie end to end."""
        gold = unpadded(labels, lengths)
        keys = self.keys(inputs.detach())
        rivals = keys.index_select(0, torch.randint(len(keys), (RIVALS,), device=keys.device)).T
        loss, ends = states.new_zeros(()), lengths.cumsum()
        for direction, context in enumerate(states.chunk(2, 1)):
            # Each token's target is the next in its direction. The last of a sentence has none.
            shift, lasts = (1, ends - lengths) if direction else (-1, ends - 1)
            lasts, context = torch.from_numpy(lasts).to(states.device), context.contiguous()
            scores, queries = self.labels[direction](context), self.queries[direction](context)
            own = (queries * keys.roll(shift, 0)).sum(1, keepdim=True)
            others = linear(queries, rivals, torch.zeros_like(rivals[0]), self.training)
            word_loss = -torch.cat([own, others], 1).log_softmax(1)[:, 0].index_fill(0, lasts, 0).sum()
            targets = gold.roll(shift).index_fill(0, lasts, NO_LABEL)
            tag_loss = functional.cross_entropy(scores, targets, ignore_index=NO_LABEL, reduction="sum")
            loss = loss + self.tags * tag_loss + self.words * word_loss
        return loss
