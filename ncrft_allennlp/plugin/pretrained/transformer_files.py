"""Where a transformer's files are: in the run's own copy if there is one, else where the config says."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModel, AutoTokenizer

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.pretrained.bundle import bundle

# An archive may come from anyone, so code that a model's files name is never run.
NO_REMOTE_CODE: dict[str, Any] = {"trust_remote_code": False}
_USUAL_WINDOW = 512


def tokenizer_source(model_name: str, serialization_dir: str | None, base_archive: str | None) -> str:
    """A name or folder that gives the transformer's tokenizer and configuration."""

    def save(folder: Path) -> None:
        AutoConfig.from_pretrained(model_name, **NO_REMOTE_CODE).save_pretrained(folder)
        AutoTokenizer.from_pretrained(model_name, **NO_REMOTE_CODE).save_pretrained(folder)

    return str(bundle("tokenizer", model_name, save, serialization_dir, base_archive) or model_name)


def weights_source(model_name: str, serialization_dir: str | None, base_archive: str | None) -> str:
    """A name or folder that gives the transformer's configuration and weights."""

    def save(folder: Path) -> None:
        AutoModel.from_pretrained(model_name, **NO_REMOTE_CODE).save_pretrained(folder)

    return str(bundle("transformer", model_name, save, serialization_dir, base_archive) or model_name)


def window_size(source: str, max_length: int | None) -> int:
    """How many word pieces go through the transformer together, special tokens included."""
    positions = getattr(AutoConfig.from_pretrained(source, **NO_REMOTE_CODE), "max_position_embeddings", 0)
    if max_length is None:
        return min(positions, _USUAL_WINDOW) if positions > 0 else _USUAL_WINDOW
    if 0 < positions < max_length:
        raise ValueError(f"max_length is {max_length}, but the model has only {positions} positions")
    return max_length


@contextmanager
def explaining_failure(model_name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise UserError(
            f"Cannot load the transformer {model_name!r}: {reason}. "
            "Give an encoder's name on Hugging Face, or a folder written by save_pretrained."
        ) from error
