"""Training in stages."""

from ncrft_allennlp.plugin.training import optimizers, schedules, stage, staged

__all__ = ["optimizers", "schedules", "stage", "staged"]
