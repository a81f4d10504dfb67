"""The embedders and encoders that make up F and G."""

from ncrft_allennlp.plugin.modules import character_cnn, encoders, joined_embedder, word_embedding

__all__ = ["character_cnn", "encoders", "joined_embedder", "word_embedding"]
