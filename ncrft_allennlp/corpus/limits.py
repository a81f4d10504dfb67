"""Sizes, far above real use, past which input is refused instead of exhausting memory."""

from ncrft_allennlp.errors import UserError

MAX_LINE_LENGTH = 50_000_000  # characters; a JSON line of the longest sequence fits
MAX_SEQUENCE_LENGTH = 1_000_000  # tokens


def sequence_too_long(where: str) -> UserError:
    return UserError(
        f"{where}: this sequence is longer than the limit of {MAX_SEQUENCE_LENGTH:,} tokens. "
        "Split it into sentences or paragraphs."
    )
