"""From files to batches of tensors."""

from ncrft_allennlp.plugin.data import indexers, loader, reader, vocabulary

__all__ = ["indexers", "loader", "reader", "vocabulary"]
