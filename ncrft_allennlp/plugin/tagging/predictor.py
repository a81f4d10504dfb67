"""The `ncrft_tagger` predictor."""

from typing import Any

from allennlp.common.util import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor
from overrides import overrides

from ncrft_allennlp.plugin.tagging.tagger import Input, Tagger


@Predictor.register("ncrft_tagger")
class TaggerPredictor(Predictor):
    """`Tagger` behind `allennlp predict`. `--predictor-args` takes the options of `Tagger.tag`."""

    def __init__(
        self, model: Model, dataset_reader: DatasetReader, frozen: bool = True, **options: Any
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        self._tagger, self._options = Tagger(model, dataset_reader), options

    def predict(self, sentence: Input) -> JsonDict:
        return self._tagger.tag([sentence], **self._options)[0]

    @overrides
    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict(inputs)

    @overrides(check_signature=False)
    def predict_batch_json(self, inputs: list[JsonDict]) -> list[Any]:
        return self._tagger.tag(inputs, **self._options)

    @overrides
    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict(_input_of(instance))

    @overrides(check_signature=False)
    def predict_batch_instance(self, instances: list[Instance]) -> list[Any]:
        return self._tagger.tag(map(_input_of, instances), **self._options)

    @overrides
    def load_line(self, line: str) -> JsonDict:
        return super().load_line(line.removeprefix("\ufeff"))


def _input_of(instance: Instance) -> Input:
    """The JSON line that the instance came from, or else its tokens."""
    return instance.get("metadata", {}).get("record") or [token.text for token in instance["tokens"]]
