"""Tagging a stream in bounded memory, in its own order, and on all of torch's threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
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
    started, before = threading.Barrier(count + 1), torch.get_num_threads()

    def start() -> None:
        torch.get_num_threads()  # A thread's first call copies the global setting.
        torch.set_num_threads(1)
        started.wait()

    with ThreadPoolExecutor(count) as pool:
        for _ in range(count):
            pool.submit(start)
        started.wait()
        torch.set_num_threads(before)
        yield pool


class _Job:
    def __init__(self, pool: ThreadPoolExecutor, work: Callable[[], Iterable[Tagged]]) -> None:
        self.work, self.future = work, pool.submit(work)

    def take_over(self) -> bool:
        """Do the work on this thread, unless a worker has begun it."""
        if not self.future.cancel():
            return False
        threads, self.future = torch.get_num_threads(), Future()
        torch.set_num_threads(1)
        try:
            self.future.set_result(self.work())
        except Exception as error:
            self.future.set_exception(error)
        finally:
            torch.set_num_threads(threads)
        return True


def _next_result(pending: deque[_Job]) -> Iterable[Tagged]:
    """The caller's thread works while it waits. One thread more than cores would stall them on the GIL."""
    while not pending[0].future.done() and any(job.take_over() for job in islice(pending, 1, None)):
        pass
    return pending.popleft().future.result()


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
    with _workers(threads - 1) as pool:
        pending: deque[_Job] = deque()
        for part in chain(head, windows):
            pending.append(_Job(pool, partial(run, part)))
            if len(pending) > 4 * threads:
                yield from _next_result(pending)
        while pending:
            yield from _next_result(pending)
