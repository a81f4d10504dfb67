"""Running each unfinished run in a process of its own, with one thread."""

import logging
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from unittest import mock

from overrides import overrides

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.provenance import versions
from ncrft_allennlp.experiments.runs import EvaluationSet, Run, System

_ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")},
    "TOKENIZERS_PARALLELISM": "false",
}


@dataclass
class Job:
    system: str
    run: Run
    failure: str | None = None

    @property
    def name(self) -> str:
        return f"{self.system} seed {self.run.seed}"

    @property
    def log(self) -> Path:
        return Path(f"{self.run.folder}.log")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pending_jobs(systems: Sequence[System], sets: list[EvaluationSet]) -> list[Job]:
    """Every system's first run, then every system's second, so that an early stop leaves them balanced."""
    jobs = [(turn, Job(system.name, run)) for system in systems for turn, run in enumerate(system.runs)]
    return [job for _, job in sorted(jobs, key=lambda pair: pair[0]) if not job.run.is_done(sets)]


def run_jobs(
    jobs: list[Job],
    sets: list[EvaluationSet],
    at_once: int,
    say: Callable[[str], None],
    packages: Sequence[str] = (),
) -> None:
    """A failure cancels the later runs of its system. It is raised when the other systems have finished."""
    waiting, running = list(jobs), dict[Any, tuple[Job, BaseProcess]]()
    arguments = sets, versions(), packages
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                job = waiting.pop(0)
                messages, process = _start(job, arguments)
                running[messages] = job, process
            for ready in wait(list(running)):
                job, process = running[ready]
                if not _relay(ready, job, say):
                    _finish(*running.pop(ready), say)
                    waiting = [other for other in waiting if not job.failure or other.system != job.system]
    finally:
        for _, process in running.values():
            process.kill()  # Checkpoints are atomic, so there is nothing to wind up.
            process.join()
    for job in jobs:
        if job.failure:
            raise UserError(f"{job.name}: {job.failure}")


def _context() -> Any:
    """Runs are forked from a server that imports AllenNLP once, where the platform has one."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.worker"])
    return context


def _start(job: Job, arguments: tuple[Any, ...]) -> tuple[Connection, BaseProcess]:
    job.run.folder.parent.mkdir(parents=True, exist_ok=True)
    context = _context()
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(job, sender, arguments))
    with sender, mock.patch.dict(os.environ, _ONE_THREAD):
        process.start()
    return receiver, process


def _relay(messages: Any, job: Job, say: Callable[[str], None]) -> bool:
    """Take one message from a job's process. False once it has ended."""
    try:
        is_failure, text = messages.recv()
    except EOFError:
        messages.close()
        return False
    if is_failure:
        job.failure = text
    else:
        say(f"{job.name}: {text}")
    return True


def _finish(job: Job, process: BaseProcess, say: Callable[[str], None]) -> None:
    process.join()
    if process.exitcode and not job.failure:
        job.failure = f"its process ended with status {process.exitcode}. See {job.log}."
    say(f"{job.name}: failed: {job.failure}" if job.failure else f"{job.name}: finished")


class _Forward(logging.Handler):
    def __init__(self, sender: Connection) -> None:
        super().__init__()
        self._sender = sender

    @overrides
    def emit(self, record: logging.LogRecord) -> None:
        self._sender.send((False, record.getMessage()))


def _end_with_parent() -> None:
    wait([parent.sentinel for parent in [multiprocessing.parent_process()] if parent])
    os._exit(1)


def _work(job: Job, sender: Connection, arguments: tuple[Any, ...]) -> None:
    """The body of a job's process. Progress and warnings go to the parent, and the rest to the job's log."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with open(job.log, "a") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    forward = _Forward(sender)
    forward.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.endswith(".progress"))
    logging.getLogger("ncrft_allennlp").addHandler(forward)
    try:
        from ncrft_allennlp.experiments.worker import complete

        complete(job.run, *arguments)
    except UserError as error:
        sender.send((True, str(error)))
    except Exception as error:  # A config may name any class, with errors of its own.
        traceback.print_exc()
        sender.send((True, f"{type(error).__name__}: {error}. See {job.log}."))
