"""`ncrft compare`."""

import argparse
import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ncrft_allennlp.cli.options import add_reader_options, reader_options
from ncrft_allennlp.corpus import ReadOptions
from ncrft_allennlp.errors import UserError

HELP = "Train systems over several seeds, and report whether their scores differ."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="CONFIG", help="a config, a model.tar.gz or a run folder")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="gets the runs and the report")
    add("--seeds", type=int, default=5, metavar="N", help="train with seeds 1 to N (default: 5)")
    add(
        "--systems",
        nargs="+",
        default=[],
        choices=("crf_tagger", "rnn_transducer", "ncrf_transducer"),
        help="what to train from each config (default: all from a lone config, else each config's own)",
    )
    add("--overrides", default="", metavar="JSON", help='such as {"epochs": 10, "model.dropout": 0.3}')
    add("--test", action="append", default=[], metavar="FILE", help="score on it; may be repeated")
    add("--dev", action="store_true", help="score on dev, and on no test file that --test does not name")
    add("--finished", action="store_true", help="train nothing, and report on the runs that have finished")
    add("--jobs", type=int, metavar="N", help="runs at once (default: one per core)")
    add("--report", default="report", metavar="NAME", help="write DIR/NAME.json, .md and .html")
    add("--include-package", action="append", default=[], metavar="NAME", help="as in allennlp train")
    add_reader_options(parser)


def run(args: argparse.Namespace) -> None:
    for flag, count in (("--seeds", args.seeds), ("--jobs", args.jobs)):
        if count is not None and count < 1:
            raise UserError(f"{flag} must be 1 or more")
    from ncrft_allennlp.experiments import configs, evaluation_sets, planning, scheduling

    overrides = configs.parse_overrides(args.overrides)
    plan = planning.make_plan(args.sources, args.output, args.seeds, overrides, args.systems)
    sets = evaluation_sets.choose_sets(plan, args.test, args.dev, reader_options(args))
    systems = planning.only_trained(plan.systems) if args.finished else plan.systems
    jobs = scheduling.pending_jobs(systems, sets)
    _say(f"{len(jobs)} of {sum(len(system.runs) for system in systems)} runs need training or tagging")
    try:
        scheduling.run_jobs(jobs, sets, args.jobs or scheduling.usable_cores(), _say, args.include_package)
    except KeyboardInterrupt:
        _say("\nThe runs are kept. Give the same command to go on, or add --finished to report on them.")
        raise
    from ncrft_allennlp.experiments.publishing import publish

    stem = args.output / args.report
    _print_summaries(publish(systems, sets, _command(args, overrides), stem))
    _say(f"wrote {stem}.json, {stem}.md and {stem}.html")


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _print_summaries(report: dict[str, Any]) -> None:
    from ncrft_allennlp.experiments.report import rounded

    for data in report["sets"]:
        for name, system in data["systems"].items():
            figures = {key: system[key] for key in ("seeds", "mean", "std", "max")}
            line = {"set": data["name"], "system": name, "metric": data["metric"], **figures}
            print(json.dumps(rounded({**line, **(system["against_baseline"] or {})}), ensure_ascii=False))


def _command(args: argparse.Namespace, overrides: dict[str, Any]) -> str:
    """The command that repeats this report, without absolute paths."""
    from ncrft_allennlp.experiments.provenance import portable

    words = ["ncrft", "compare", *args.sources, "-o", args.output, "--seeds", args.seeds]
    words += ["--systems", *args.systems] if args.systems else []
    words += ["--overrides", json.dumps(portable(overrides))] if overrides else []
    words += [word for test in args.test for word in ("--test", test)]
    words += [word for name in args.include_package for word in ("--include-package", name)]
    words += [f"--{flag}" for flag in ("dev", "finished") if getattr(args, flag)]
    words += ["--report", args.report] if args.report != "report" else []
    for name, value in asdict(reader_options(args)).items():
        words += [f"--{name.replace('_', '-')}", value] if value != getattr(ReadOptions(), name) else []
    return shlex.join(portable(str(word)) for word in words)
