"""The paper's character CNN."""

import torch
from allennlp.common.checks import check_dimensions_match
from allennlp.data import Vocabulary
from allennlp.modules.token_embedders import TokenEmbedder
from overrides import overrides

from ncrft_allennlp.plugin.data.indexers import CHARACTERS, PADDING
from ncrft_allennlp.transducer.linear import Linear
from ncrft_allennlp.transducer.pooling import max_pool


@TokenEmbedder.register("character_cnn")
class CharacterCnn(TokenEmbedder):
    """Convolution, max-pooling and tanh over a word's characters, for the `word_characters` indexer.

    Words are padded at both ends, so one that is shorter than the window gets features too. Each distinct
    word of a batch is computed once, and at its own length.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int = 30,
        num_filters: int = 30,
        window: int = 3,
        vocab_namespace: str = CHARACTERS,
    ) -> None:
        super().__init__()
        self.window, self._vocab_namespace = window, vocab_namespace
        self.weight = torch.nn.Parameter(torch.randn(vocab.get_vocab_size(vocab_namespace), embedding_dim))
        self.weight.data[PADDING] = 0
        self.filters = Linear(window * embedding_dim, num_filters)

    @overrides
    def get_output_dim(self) -> int:
        return len(self.filters.bias)

    @overrides(check_signature=False)
    def forward(self, positions: torch.Tensor, windows: torch.Tensor, starts: torch.Tensor) -> torch.Tensor:
        check_dimensions_match(
            windows.shape[1], self.window, "word_characters window", "character_cnn window"
        )
        responses = self.filters(_rows(self.weight, windows).flatten(1))  # (characters, filters)
        return _rows(max_pool(responses.float(), starts[0]).tanh(), positions)


def _rows(table: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    """`table[indices]`, with a quicker gradient."""
    return table.index_select(0, indices.reshape(-1)).view(*indices.shape, table.shape[1])
