"""How the workers of a distributed run agree. In a single process each function does the obvious."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch.distributed as distributed
from allennlp.common.util import is_distributed

Value = TypeVar("Value")


def rank() -> int:
    """This worker's number over all nodes. AllenNLP's trainers know only the number within a node."""
    return distributed.get_rank() if is_distributed() else 0


def is_primary() -> bool:
    return rank() == 0


def from_primary(function: Callable[[], Value]) -> Value:
    """Every worker gets what the function returns on the primary, which alone calls it."""
    box: list[Any] = [function() if is_primary() else None]
    if is_distributed():
        distributed.broadcast_object_list(box)
    return box[0]


def gathered(value: Value) -> list[Value]:
    """Each worker's value, in the order of their ranks."""
    if not is_distributed():
        return [value]
    values: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
