"""ELMo and transformers: frozen with cached layers or fine-tuned, and carried inside the model archive."""

from ncrft_allennlp.plugin import compatibility  # noqa: F401
from ncrft_allennlp.plugin.pretrained.bundled_transformer import (
    BundledTransformerEmbedder,
    BundledTransformerIndexer,
)
from ncrft_allennlp.plugin.pretrained.frozen_elmo import FrozenElmo
from ncrft_allennlp.plugin.pretrained.frozen_transformer import FrozenTransformer

__all__ = ["BundledTransformerEmbedder", "BundledTransformerIndexer", "FrozenElmo", "FrozenTransformer"]
