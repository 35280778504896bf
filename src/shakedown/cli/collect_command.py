"""shakedown collect: store the launches of a run that was interrupted, and will not be resumed."""

import argparse
from pathlib import Path

from shakedown.cli.printing import print_text
from shakedown.core.errors import InputError
from shakedown.measure.journal import DATABASE
from shakedown.pipeline.stages import close
from shakedown.pipeline.status import latest_attempt, status_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--outdir", type=Path, default="results", metavar="DIR", help="the run's (default: results)"
    )
    parser.add_argument(
        "--stopped", action="store_true", help="the run began on another host, and has stopped"
    )
    parser.add_argument("--runtime", choices=["host"], help="use the site's Python")


def run(arguments: argparse.Namespace) -> int:
    attempt = latest_attempt(arguments.outdir.resolve())
    if not attempt:
        raise InputError(f"--outdir: {arguments.outdir} holds no run")
    status = status_of(attempt)
    if status.state == "finished":
        print_text(f"Run {status.run} is in the database already.")
        return 0
    if status.jobs or status.state not in ("interrupted", "unknown"):
        raise InputError(f"run {status.run} is still going; see 'shakedown status'")
    if status.state == "unknown" and not arguments.stopped:
        raise InputError(f"run {status.run} began on another host; if it is over, add --stopped")
    if not attempt.has("programs.json"):
        raise InputError(f"run {status.run} stopped before it measured; repeat it with -resume")
    close(attempt)
    print_text(f"Run {status.run} is stored in {arguments.outdir / DATABASE}.")
    return 0
