"""`shakedown stage`: how Nextflow's processes call the package."""

import argparse
import json
import os
import shlex
import signal
import socket
import threading
import time
from contextlib import chdir, suppress
from pathlib import Path

from shakedown.config.options import read_options
from shakedown.config.setup import load_setup
from shakedown.errors import ShakedownError, explain
from shakedown.measure.journal import Attempt
from shakedown.measure.processes import exit_on_signals
from shakedown.pipeline.invoking import stage_command
from shakedown.pipeline.stages import STAGES
from shakedown.pipeline.start import begin_attempt
from shakedown.schema import write_json

# Tells Nextflow that the user has been given the reason, so that it adds no error report.
EXPLAINED = 75


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="the attempt's folder; for validate, the request")
    parser.add_argument("stage", choices=["validate", *STAGES])
    parser.add_argument("argument", nargs="?", default="")


def run(arguments: argparse.Namespace) -> int:
    exit_on_signals()
    threading.Thread(target=_end_with_nextflow, daemon=True).start()
    try:
        if arguments.stage == "validate":
            answer = _validate(arguments.path)
        else:
            answer = STAGES[arguments.stage](Attempt(arguments.path), arguments.argument)
    except (ShakedownError, OSError) as error:
        messages = os.environ.get("SHAKEDOWN_MESSAGES")
        if not messages or arguments.stage == "agent":
            raise
        failure = {"status": getattr(error, "exit_status", 1), "message": explain(error)}
        write_json(Path(messages) / f"failure-{time.time_ns()}.json", failure)
        return 0 if arguments.stage == "report" else EXPLAINED  # nothing follows the report
    if answer is not None:
        write_json(Path(f"{arguments.stage}.json"), answer)
    return 0


def _validate(request_file: Path) -> object:
    request = json.loads(request_file.read_bytes())
    with chdir(request["launch_dir"]):
        setup = load_setup(read_options(request["params"]))
        outdir = Path(setup.options.outdir).resolve()
        attempt = begin_attempt(setup, outdir, request["session"], resume=request["resume"])
    write_json(outdir / "pipeline_info" / f"{attempt.owner.replace('/', '-')}.json", request)
    return {"stage": shlex.join(stage_command(attempt))}


def _end_with_nextflow() -> None:
    """A killed Nextflow cannot stop its tasks, so those on its own node watch for that."""
    pid, _, host = os.environ.get("SHAKEDOWN_NEXTFLOW", "").partition("@")
    if host != socket.gethostname() or not Path("/proc", pid).exists():
        return
    with suppress(OSError):
        while Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[0] != "Z":
            time.sleep(1)
    os.kill(os.getpid(), signal.SIGTERM)
