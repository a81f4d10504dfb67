"""The transcription network F and the prediction network G as AllenNLP encoders."""

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.modules import Seq2SeqEncoder
from overrides import overrides

from ncrft_allennlp.plugin.data.labels import LABELS
from ncrft_allennlp.plugin.modules.neighbours import NeighbourTask
from ncrft_allennlp.transducer.dropout import drop
from ncrft_allennlp.transducer.lstm import BiLstm, Lstm


class FlatEncoder(Seq2SeqEncoder):
    """An encoder that reads sentences that lie end to end, so that callers can skip the padding."""

    lstm: Lstm | BiLstm

    def __init__(self, lstm: Lstm | BiLstm, input_size: int, output_size: int) -> None:
        super().__init__()
        self.lstm, self._input_size, self._output_size = lstm, input_size, output_size

    @overrides
    def get_input_dim(self) -> int:
        return self._input_size

    @overrides
    def get_output_dim(self) -> int:
        return self._output_size

    @overrides
    def is_bidirectional(self) -> bool:
        return isinstance(self.lstm, BiLstm)

    def flat(self, inputs: torch.Tensor, lengths: np.ndarray) -> torch.Tensor:
        """(tokens, input size) -> (tokens, output size)."""
        return self.lstm(inputs, lengths)

    @overrides(check_signature=False)
    def forward(self, inputs: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        """(batch, length, input size) -> (batch, length, output size), zero on padding."""
        mask = inputs.new_ones(inputs.shape[:2], dtype=torch.bool) if mask is None else mask
        places, lengths = token_places(mask)
        outputs = self.flat(inputs.flatten(0, 1).index_select(0, places), lengths)
        padded = outputs.new_zeros(mask.numel(), self._output_size).index_copy(0, places, outputs)
        return padded.view(*mask.shape, self._output_size)


def token_places(mask: torch.Tensor) -> tuple[torch.Tensor, np.ndarray]:
    """Where the real tokens are in the flattened batch, and each sentence's length."""
    on_host = mask.cpu().numpy()
    return torch.from_numpy(on_host.ravel().nonzero()[0]).to(mask.device), on_host.sum(1)


@Seq2SeqEncoder.register("transcription_lstm")
class TranscriptionLstm(FlatEncoder):
    """F: a bidirectional LSTM. `dropout` is between its layers, and before the `neighbours` task."""

    lstm: BiLstm

    def __init__(
        self,
        input_size: int,
        hidden_size: int = 200,
        num_layers: int = 1,
        dropout: float = 0.0,
        neighbours: Lazy[NeighbourTask] = None,
        vocab: Vocabulary = None,
        label_namespace: str = LABELS,
    ) -> None:
        super().__init__(BiLstm(input_size, hidden_size, num_layers, dropout), input_size, 2 * hidden_size)
        self.neighbours: NeighbourTask | None = None
        if neighbours is not None:
            if vocab is None:
                raise ConfigurationError("The neighbours task needs the vocabulary, to count the labels.")
            sizes = {"input_size": input_size, "hidden_size": hidden_size}
            self.neighbours = neighbours.construct(**sizes, num_labels=vocab.get_vocab_size(label_namespace))

    @overrides(check_signature=False)
    def flat(self, inputs: torch.Tensor, lengths: np.ndarray) -> torch.Tensor:
        layers = self.lstm.layers(inputs, lengths)
        if self.neighbours is not None and self.training:
            self.neighbours.seen = inputs, drop(layers[0], self.lstm.dropout), lengths
        return layers[-1]


@Seq2SeqEncoder.register("prediction_lstm")
class PredictionLstm(FlatEncoder):
    """G: a one-way LSTM. `input_size` is the size of the label embeddings."""

    lstm: Lstm

    def __init__(self, input_size: int = 10, hidden_size: int = 50) -> None:
        super().__init__(Lstm(input_size, hidden_size), input_size, hidden_size)
