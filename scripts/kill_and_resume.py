"""Kills tiny runs at seeded random moments, and checks that each resumes to the unbroken run's archive.

OMP_NUM_THREADS=1 python -m scripts.kill_and_resume [KILLS]
"""

import random
import signal
import sys
import tempfile
from pathlib import Path

from ncrft_allennlp.plugin.training.running import train_quietly
from tests.plugin.runs import outcome, start_fork, status_of, tiny_config, write_corpus


def train_for(seconds: float, config: dict, folder: Path) -> None:
    """The timer counts this process's CPU time, and its signal ends the process with no clean-up."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    train_quietly(config, folder, resume=True)
    (folder.parent / "seconds").write_text(str(seconds - signal.getitimer(signal.ITIMER_PROF)[0]))


def main(kills: int, work: Path) -> int:
    config, moments, failures, done = tiny_config(write_corpus(work)), random.Random(0), 0, 0
    train_quietly(config, work / "unbroken")
    status_of(start_fork(train_for, 1000, config, work / "measured"))
    seconds = float((work / "seconds").read_text())
    while done < kills:
        folder, moment = Path(tempfile.mkdtemp(dir=work)), moments.random()
        if status_of(start_fork(train_for, moment * seconds, config, folder)) != -signal.SIGPROF:
            continue
        written = [path for path in folder.rglob("*") if path.is_file() and path.name != "out.log"]
        newest = max(written, key=lambda path: path.stat().st_mtime_ns, default=folder)
        train_quietly(config, folder, resume=True)
        same = outcome(folder) == outcome(work / "unbroken")
        print(
            f"{moment:4.0%} after {newest.relative_to(folder)}: {'same' if same else 'DIFFERENT'}", flush=True
        )
        done, failures = done + 1, failures + (not same)
    print(f"{kills - failures} of {kills} resumed to the same archive")
    return bool(failures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 30, Path(scratch)))
