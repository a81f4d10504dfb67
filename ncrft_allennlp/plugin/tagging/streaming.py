"""Tagging a stream in bounded memory, in its own order, and on all of torch's threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice

import torch

from ncrft_allennlp.corpus import Sentence
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.tagging.results import Record

# About this many tokens are read ahead and tagged together.
WINDOW_TOKENS = 4096

Tagged = tuple[Sentence, Record]


def _windows(sentences: Iterable[Sentence], tokens: int) -> Iterator[list[Sentence] | UserError]:
    """Bad input takes its place in the stream, so that what came before it is still tagged."""
    window: list[Sentence] = []
    size = 0
    try:
        for sentence in sentences:
            window.append(sentence)
            size += len(sentence.tokens) + 1
            if size >= tokens:
                yield window
                window, size = [], 0
    except UserError as error:
        yield window
        yield error
    else:
        if window:
            yield window


@contextmanager
def _workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool in which torch keeps to one thread per worker."""
    started = threading.Barrier(count + 1)

    def start() -> None:
        torch.get_num_threads()  # A thread's first call copies the global setting.
        torch.set_num_threads(1)
        started.wait()

    with ThreadPoolExecutor(count) as pool:
        for _ in range(count):
            pool.submit(start)
        started.wait()
        torch.set_num_threads(count)
        yield pool


def in_order(
    tag: Callable[[list[Sentence]], list[Record]], sentences: Iterable[Sentence], window: int, parallel: bool
) -> Iterator[Tagged]:
    def run(part: list[Sentence] | UserError) -> Iterable[Tagged]:
        if isinstance(part, UserError):
            raise part
        try:
            return zip(part, tag(part))
        except UserError:  # Go one by one, up to the sentence at fault.
            return ((sentence, tag([sentence])[0]) for sentence in part)

    windows, threads = _windows(sentences, window), torch.get_num_threads()
    head = list(islice(windows, 2)) if parallel and threads > 1 else []
    if len(head) < 2:
        yield from chain.from_iterable(map(run, chain(head, windows)))
        return
    with _workers(threads) as pool:
        pending: deque[Future[Iterable[Tagged]]] = deque()
        for part in chain(head, windows):
            pending.append(pool.submit(run, part))
            if len(pending) > 2 * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
