"""A side task for F: each direction of its first layer guesses at the token that it will read next."""

import numpy as np
import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from overrides import overrides
from torch import Tensor, nn
from torch.nn import functional

from ncrft_allennlp.plugin.data.fields import NO_LABEL
from ncrft_allennlp.transducer.linear import Linear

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
        sentences, places = (np.arange(labels.shape[1]) < lengths[:, None]).nonzero()
        gold = labels[torch.from_numpy(sentences), torch.from_numpy(places)]
        later = torch.from_numpy(places.nonzero()[0]).to(states.device)
        keys = self.keys(inputs.detach())
        rivals = keys.index_select(0, torch.randint(len(keys), (RIVALS,), device=keys.device))
        loss = states.new_zeros(())
        for direction, (source, target) in enumerate([(later - 1, later), (later, later - 1)]):
            context = states.chunk(2, 1)[direction].index_select(0, source)
            scores, queries = self.labels[direction](context), self.queries[direction](context)
            own = (queries * keys.index_select(0, target)).sum(1, keepdim=True)
            word_loss = -torch.cat([own, queries @ rivals.T], 1).log_softmax(1)[:, 0].sum()
            tag_loss = functional.cross_entropy(scores, gold[target], ignore_index=NO_LABEL, reduction="sum")
            loss = loss + self.tags * tag_loss + self.words * word_loss
        return loss
