"""AllenNLP's mismatched transformer indexer and embedder, made to load from the archive alone."""

from allennlp.common import cached_transformers
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.token_indexers import PretrainedTransformerMismatchedIndexer
from allennlp.data.token_indexers.token_indexer import IndexedTokenList
from allennlp.modules.token_embedders import PretrainedTransformerMismatchedEmbedder, TokenEmbedder
from overrides import overrides
from tokenizers.pre_tokenizers import ByteLevel

from ncrft_allennlp.plugin.pretrained.bundle import is_unpacked_archive
from ncrft_allennlp.plugin.pretrained.transformer_files import (
    NO_REMOTE_CODE,
    explaining_failure,
    tokenizer_source,
    window_size,
)


@TokenIndexer.register("bundled_transformer")
class BundledTransformerIndexer(PretrainedTransformerMismatchedIndexer):
    """`pretrained_transformer_mismatched`, with the tokenizer kept in the archive.

    `max_length` must be the embedder's. Both default to the model's window, up to 512 word pieces.
    `base_archive` is a model to take the tokenizer from. AllenNLP gives `serialization_dir`.
    """

    def __init__(
        self,
        model_name: str,
        max_length: int | None = None,
        base_archive: str | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        with explaining_failure(model_name):
            source = tokenizer_source(model_name, serialization_dir, base_archive)
            # Words are split one by one, and RoBERTa's kind marks the start of a word by the space before it.
            options = (
                {**NO_REMOTE_CODE, "add_prefix_space": True} if _is_byte_level(source) else NO_REMOTE_CODE
            )
            super().__init__(source, max_length=window_size(source, max_length), tokenizer_kwargs=options)
        # Nothing reads the word pieces from the vocabulary, so they need not be copied into it.
        self._matched_indexer._added_to_vocabulary = True

    @overrides(check_signature=False)
    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        indices = super().tokens_to_indices(tokens, vocabulary)
        if not indices["token_ids"]:  # No token gave a word piece, and a transformer needs some input.
            special = self._tokenizer.build_inputs_with_special_tokens([])
            indices.update(
                token_ids=special, type_ids=[0] * len(special), segment_concat_mask=[True] * len(special)
            )
        return indices


def _is_byte_level(source: str) -> bool:
    tokenizer = cached_transformers.get_tokenizer(source, use_fast=True, **NO_REMOTE_CODE)
    return tokenizer.is_fast and isinstance(tokenizer.backend_tokenizer.pre_tokenizer, ByteLevel)


@TokenEmbedder.register("bundled_transformer")
class BundledTransformerEmbedder(PretrainedTransformerMismatchedEmbedder):
    """`pretrained_transformer_mismatched` for fine-tuning, whose archive never needs the base model again.

    With `base_archive`, the base weights are not read either: the caller copies that model's weights in.
    """

    def __init__(
        self,
        model_name: str,
        max_length: int | None = None,
        last_layer_only: bool = True,
        sub_token_mode: str = "avg",
        base_archive: str | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        weights_follow = base_archive is not None or is_unpacked_archive(serialization_dir)
        with explaining_failure(model_name):
            own_copy = tokenizer_source(model_name, serialization_dir, base_archive)
            source = own_copy if weights_follow else model_name
            super().__init__(
                source,
                max_length=window_size(own_copy, max_length),
                last_layer_only=last_layer_only,
                sub_token_mode=sub_token_mode,
                load_weights=not weights_follow,
                tokenizer_kwargs=NO_REMOTE_CODE,
                transformer_kwargs=NO_REMOTE_CODE,
            )
        # AllenNLP would keep a second copy for ever, and hand it out as pretrained even if it is random.
        cached_transformers._model_cache.pop(cached_transformers.TransformerSpec(source), None)
