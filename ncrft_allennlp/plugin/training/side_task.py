"""Adding the encoder's side task to any tagger's loss."""

from typing import Any

import torch
from allennlp.models import Model
from overrides import overrides

from ncrft_allennlp.plugin.models.transducers import NcrfTransducer
from ncrft_allennlp.plugin.modules.neighbours import NeighbourTask


class WithSideTask(torch.nn.Module):
    """The model, with the task's gradient added in training. The loss that is reported stays the tagger's."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self._tasks = [module for module in model.modules() if isinstance(module, NeighbourTask)]

    @overrides(check_signature=False)
    def forward(self, **batch: Any) -> dict[str, Any]:
        output = self.model(**batch)
        for task in self._tasks:
            seen, task.seen = task.seen, None
            if seen is not None:
                loss = task(*seen, batch["tags"])
                if isinstance(self.model, NcrfTransducer):  # It averages where crf_tagger sums.
                    loss = loss / len(batch["tags"])
                output["loss"] = output["loss"] + (loss - loss.detach())
        return output
