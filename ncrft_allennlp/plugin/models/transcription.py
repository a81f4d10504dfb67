"""F: from a batch of tokens to K scores for each, with the sentences end to end."""

from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.data import TextFieldTensors
from allennlp.nn.util import get_text_field_mask

from ncrft_allennlp.plugin.modules.character_cnn import CharacterCnn
from ncrft_allennlp.plugin.modules.encoders import FlatEncoder, token_places
from ncrft_allennlp.plugin.modules.word_embedding import WordEmbedding
from ncrft_allennlp.transducer.dropout import drop


class Transcription(NamedTuple):
    """The modules of F, which `crf_tagger` has too."""

    embedder: Any
    encoder: Any
    feedforward: Any
    projection: Any
    stateful: list[Any]  # see `stateful_modules`

    def __call__(self, tokens: TextFieldTensors, dropout: float = 0.0) -> tuple[torch.Tensor, np.ndarray]:
        """The scores (tokens, K) and each sentence's length."""
        for module in self.stateful:
            module.reset_states()
        mask = get_text_field_mask(tokens)
        places, lengths = token_places(mask)
        embedded = self.embedder(tokens)
        if isinstance(self.encoder, FlatEncoder):
            states = self.encoder.flat(drop(embedded.flatten(0, 1).index_select(0, places), dropout), lengths)
        else:
            states = self.encoder(drop(embedded, dropout), mask).flatten(0, 1).index_select(0, places)
        return self._scores(drop(states, dropout)), lengths

    def reads_words_apart(self) -> bool:
        """Whether a word's embedding is the same in any sentence, and the encoder can share it."""
        embedders = getattr(self.embedder, "_token_embedders", {"other": None}).values()
        is_flat = isinstance(self.encoder, FlatEncoder)
        return is_flat and all(isinstance(embedder, WordEmbedding | CharacterCnn) for embedder in embedders)

    def of_words(self, words: TextFieldTensors, rows: np.ndarray, lengths: np.ndarray) -> torch.Tensor:
        """The same scores from the distinct words, as one sentence, and each token's index among them."""
        return self._scores(self.encoder.lstm(self.embedder(words)[0], lengths, rows))

    def _scores(self, states: torch.Tensor) -> torch.Tensor:
        return self.projection(states if self.feedforward is None else self.feedforward(states))


def stateful_modules(model: torch.nn.Module) -> list[Any]:
    """Those that carry state from one batch to the next unless it is reset, as the stock ELMo does."""
    return [module for module in model.modules() if getattr(module, "stateful", False)]
