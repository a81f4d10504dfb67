"""The registered AllenNLP classes."""
