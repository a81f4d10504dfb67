"""The two transducers as AllenNLP models."""

from ncrft_allennlp.plugin.models import objectives, transducers

__all__ = ["objectives", "transducers"]
