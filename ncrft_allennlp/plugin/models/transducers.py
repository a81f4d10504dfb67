"""The `ncrf_transducer` and `rnn_transducer` models."""

from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError, check_dimensions_match
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import FeedForward, Seq2SeqEncoder, TextFieldEmbedder
from allennlp.nn import InitializerApplicator, RegularizerApplicator
from overrides import overrides

from ncrft_allennlp.corpus import spans_of, tags_of
from ncrft_allennlp.plugin.data.labels import LABELS, label_set
from ncrft_allennlp.plugin.models.gold import GoldTable
from ncrft_allennlp.plugin.models.metric import TaggingMetric
from ncrft_allennlp.plugin.models.objectives import GlobalObjective, Search
from ncrft_allennlp.plugin.models.transcription import Transcription, stateful_modules
from ncrft_allennlp.plugin.modules.encoders import PredictionLstm
from ncrft_allennlp.transducer import Transducer
from ncrft_allennlp.transducer.linear import Linear

Metadata = list[dict[str, Any]]


@Model.register("ncrf_transducer")
class NcrfTransducer(Model):
    """The globally normalised transducer. docs/configs.md describes the options.

    A stage of the `staged` trainer can switch it to local normalisation, which makes it the RNN transducer.
    """

    default_predictor = "ncrft_tagger"
    starts_local = False

    def __init__(
        self,
        vocab: Vocabulary,
        text_field_embedder: TextFieldEmbedder,
        encoder: Seq2SeqEncoder,
        prediction_network: Seq2SeqEncoder = None,
        feedforward: FeedForward = None,
        history: str = "tokens",
        potentials: str = "raw",
        search: Search = None,
        objective: GlobalObjective = None,
        scheduled_sampling: float = 0.0,
        dropout: float = 0.0,
        type_weights: dict[str, float] = None,
        label_namespace: str = LABELS,
        verbose_metrics: bool = True,
        initializer: InitializerApplicator = None,
        regularizer: RegularizerApplicator = None,
        serialization_dir: str = None,
    ) -> None:
        super().__init__(vocab, regularizer, serialization_dir)
        prediction_network = prediction_network or PredictionLstm()
        if not isinstance(prediction_network, PredictionLstm):
            raise ConfigurationError("prediction_network must be a prediction_lstm, which the search steps.")
        sizes = text_field_embedder.get_output_dim(), encoder.get_input_dim()
        check_dimensions_match(*sizes, "text field embedding dim", "encoder input dim")
        if feedforward is not None:
            sizes = encoder.get_output_dim(), feedforward.get_input_dim()
            check_dimensions_match(*sizes, "encoder output dim", "feedforward input dim")
        labels, objective = label_set(vocab, label_namespace), objective or GlobalObjective()
        self.text_field_embedder, self.encoder, self.feedforward = text_field_embedder, encoder, feedforward
        self.projection = Linear((feedforward or encoder).get_output_dim(), len(labels))
        self.transducer = Transducer(
            labels,
            prediction_network.lstm,
            history=history,
            potentials=potentials,
            local=self.starts_local,
            dropout=dropout,
            beam=(search or Search()).beam,
            training_beam=objective.beam,
            samples=objective.samples,
            scheduled_sampling=scheduled_sampling,
            type_weights=type_weights,
        )
        self.dropout = dropout
        self._gold = GoldTable(labels)
        self._metric = TaggingMetric(labels.has_spans, verbose_metrics)
        self._stateful = stateful_modules(self)
        if initializer is not None:
            initializer(self)

    @property
    def transcription(self) -> Transcription:
        return Transcription(
            self.text_field_embedder, self.encoder, self.feedforward, self.projection, self._stateful
        )

    def emissions(self, tokens: TextFieldTensors) -> tuple[torch.Tensor, np.ndarray]:
        return self.transcription(tokens, self.dropout if self.training else 0.0)

    @overrides(check_signature=False)
    def forward(
        self,
        tokens: TextFieldTensors,
        tags: torch.Tensor | None = None,
        metadata: Metadata | None = None,
        **other_fields: Any,
    ) -> dict[str, Any]:
        """`loss` if there are tags. Outside training also `tags` in IOB2, and `words`."""
        emissions, lengths = self.emissions(tokens)
        gold = None if tags is None else self.gold_tags(tags, lengths, metadata)
        output: dict[str, Any] = {}
        if gold is not None:
            output["loss"] = self.transducer.flat_loss(emissions, lengths, self._gold.mask(gold))
        if gold is None or not self.training:
            output["tags"] = self.transducer.flat_decode(emissions, lengths).tags
            if gold is not None:
                self._metric(output["tags"], gold)
            if metadata is not None and "words" in metadata[0]:
                output["words"] = [entry["words"] for entry in metadata]
        return output

    def gold_tags(
        self, tags: torch.Tensor, lengths: np.ndarray, metadata: Metadata | None
    ) -> list[list[Any]]:
        """IOB2 or plain tags, from `tagged_corpus` or from the label indices of any other reader."""
        if metadata is not None and "tags" in metadata[0]:
            return [entry["tags"] for entry in metadata]
        labels = self.transducer.labels
        rows = [
            [labels.names[index] for index in row[:length]] for row, length in zip(tags.tolist(), lengths)
        ]
        return [tags_of(spans_of(row), len(row)) for row in rows] if labels.has_spans else rows

    @overrides
    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self._metric.get_metric(reset)


@Model.register("rnn_transducer")
class RnnTransducer(NcrfTransducer):
    """The locally normalised transducer, with the same options."""

    starts_local = True
