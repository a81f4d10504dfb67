"""The registered AllenNLP classes. Importing this package registers them all."""

from ncrft_allennlp.plugin import compatibility, data, models, modules, pretrained, tagging, training

__all__ = ["compatibility", "data", "models", "modules", "pretrained", "tagging", "training"]
