"""Training in stages."""

from ncrft_allennlp.plugin.training import launch, optimizers, schedules, stage, staged

__all__ = ["launch", "optimizers", "schedules", "stage", "staged"]
