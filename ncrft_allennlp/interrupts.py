"""Ctrl-C during compiled code.

numba calls a little Python to wrap a function's results, and does not check that for errors. What a signal
handler raises there becomes a `SystemError` or a crash.
"""

import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType
from typing import Any

_CALLED_BY_COMPILED_CODE = "numba.core.serialize", "namedtuple_"


def _when_safe(handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if any(module.startswith(_CALLED_BY_COMPILED_CODE) for module in modules):
        threading.Timer(0.005, os.kill, (os.getpid(), number)).start()
    else:
        handler(number, frame)


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Put off the handlers of SIGINT and SIGTERM for as long as numba's code is running."""
    with ExitStack() as undo:
        for number in (signal.SIGINT, signal.SIGTERM):
            if (
                callable(handler := signal.getsignal(number))
                and threading.current_thread() is threading.main_thread()
            ):
                signal.signal(number, partial(_when_safe, handler))
                undo.callback(signal.signal, number, handler)
        yield
