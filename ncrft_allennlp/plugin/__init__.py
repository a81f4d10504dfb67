"""The registered AllenNLP classes. Importing this package registers them all."""

from ncrft_allennlp.installation import require_allennlp

require_allennlp()

from ncrft_allennlp.plugin import compatibility, data, models, modules, pretrained, tagging, training  # noqa: E402

__all__ = ["compatibility", "data", "models", "modules", "pretrained", "tagging", "training"]
