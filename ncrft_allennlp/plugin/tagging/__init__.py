"""Tagging new text with a trained model."""

from ncrft_allennlp.plugin.tagging import predictor

__all__ = ["predictor"]
