"""Concatenation of token embeddings."""

import torch
from allennlp.data import TextFieldTensors
from allennlp.modules import TextFieldEmbedder
from allennlp.modules.text_field_embedders import BasicTextFieldEmbedder
from overrides import overrides


@TextFieldEmbedder.register("joined")
class JoinedEmbedder(BasicTextFieldEmbedder):
    """AllenNLP's `basic`, except that it does not inspect each embedder's signature on every call."""

    @overrides(check_signature=False)
    def forward(self, text_field_input: TextFieldTensors) -> torch.Tensor:
        if text_field_input.keys() != self._token_embedders.keys():
            return super().forward(text_field_input)
        parts = []
        for name in self._ordered_embedder_keys:
            embedder, tensors = self._token_embedders[name], text_field_input[name]
            parts.append(embedder(*tensors.values()) if len(tensors) == 1 else embedder(**tensors))
        return torch.cat(parts, dim=-1)
