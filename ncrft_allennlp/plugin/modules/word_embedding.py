"""Word embeddings that start from a vectors file."""

import numpy as np
import torch
from allennlp.data import Vocabulary
from allennlp.modules.token_embedders import TokenEmbedder
from overrides import overrides

from ncrft_allennlp.corpus.public_data import downloaded
from ncrft_allennlp.corpus.vectors import read_vectors
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.data.indexers import PADDING, UNKNOWN, WORDS, find_word, is_storable, normalise


@TokenEmbedder.register("word_embedding")
class WordEmbedding(TokenEmbedder):
    """For the `words` indexer. The first `max_vectors` words of `pretrained_file` join the vocabulary, so
    that a deployed model knows words that training did not show.

    `word_dropout` is the share of training tokens that are read as unknown. With `sparse`, a step updates
    only the rows that its batch used, which takes the optimiser `row_adam` or `row_sgd`.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int,
        pretrained_file: str = None,
        max_vectors: int = 400_000,
        word_dropout: float = 0.0,
        trainable: bool = True,
        sparse: bool = True,
        vocab_namespace: str = WORDS,
    ) -> None:
        super().__init__()
        self.word_dropout, self.sparse, self._vocab_namespace = word_dropout, sparse, vocab_namespace
        rows: dict[str, int] = {}
        if pretrained_file:
            rows, vectors = _read(
                pretrained_file, vocab.get_token_to_index_vocabulary(vocab_namespace), max_vectors
            )
            if vectors.shape[1] != embedding_dim:
                raise UserError(
                    f"{pretrained_file}: its vectors have {vectors.shape[1]} numbers, but the config's word "
                    f"size (embedding_dim) is {embedding_dim}."
                )
            vocab.add_tokens_to_namespace(list(rows), vocab_namespace)
        bound = (3 / embedding_dim) ** 0.5
        weight = torch.empty(vocab.get_vocab_size(vocab_namespace), embedding_dim).uniform_(-bound, bound)
        if rows:
            words = vocab.get_token_to_index_vocabulary(vocab_namespace)
            pairs = [
                (index, row) for word, index in words.items() if (row := find_word(word, rows)) is not None
            ]
            indices, found = np.array(pairs).T
            weight[indices] = torch.from_numpy(vectors[found])
        weight[PADDING] = 0
        self.weight = torch.nn.Parameter(weight, requires_grad=trainable)

    @overrides
    def get_output_dim(self) -> int:
        return self.weight.shape[1]

    @overrides(check_signature=False)
    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        if self.training and self.word_dropout:
            dropped = torch.rand(tokens.shape, device=tokens.device) < self.word_dropout
            tokens = tokens.masked_fill(dropped & (tokens != PADDING), UNKNOWN)
        return torch.nn.functional.embedding(tokens, self.weight, PADDING, sparse=self.sparse)


def _read(path: str, known: dict[str, int], max_vectors: int) -> tuple[dict[str, int], np.ndarray]:
    """Each normalised word's row, and the vectors. Of words that differ only in digits, the first counts."""
    wanted = {*known, *map(str.lower, known)}
    words, vectors = read_vectors(
        downloaded(path), lambda rank, word: rank < max_vectors or normalise(word) in wanted
    )
    rows: dict[str, int] = {}
    for row, word in enumerate(words):
        if is_storable(word):
            rows.setdefault(normalise(word), row)
    return rows, vectors
