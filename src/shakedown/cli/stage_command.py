"""`shakedown stage`: how Nextflow's processes call the package."""

import argparse
import json
import os
import shlex
import signal
import threading
import time
from contextlib import chdir
from pathlib import Path

from shakedown.commands import output_of
from shakedown.config.options import read_options
from shakedown.environment.modules import with_modules
from shakedown.errors import ShakedownError, explain
from shakedown.measure.journal import Attempt
from shakedown.measure.launchers import on_host
from shakedown.measure.processes import exit_on_signals
from shakedown.messages import message
from shakedown.pipeline.invoking import slurm_request, stage_command
from shakedown.pipeline.orphans import start_watchdog, wait_for_nextflows_end
from shakedown.pipeline.stages import STAGES
from shakedown.pipeline.start import begin_attempt, whole_setup
from shakedown.schema import write_json

# Tells Nextflow that the user has been given the reason, so that it adds no error report.
EXPLAINED = 75
_PREPARING_SECONDS = 1800  # for probing, or for building


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="the attempt's folder; for validate, the request")
    parser.add_argument("stage", choices=["validate", *STAGES])
    parser.add_argument("argument", nargs="?", default="")


def run(arguments: argparse.Namespace) -> int:
    exit_on_signals()
    if arguments.stage != "watchdog":
        threading.Thread(target=_end_with_nextflow, daemon=True).start()
    try:
        if arguments.stage == "validate":
            answer = _validate(arguments.path)
        else:
            answer = _run_stage(Attempt(arguments.path), arguments.stage, arguments.argument)
    except (ShakedownError, OSError) as error:
        messages = os.environ.get("SHAKEDOWN_MESSAGES")
        if not messages or arguments.stage == "agent" or arguments.argument == "here":
            raise
        Path(messages, "reserve").unlink(missing_ok=True)  # room to say that the disk is full
        failure = {"status": getattr(error, "exit_status", 1), "message": message(explain(error))}
        write_json(Path(messages) / f"failure-{time.time_ns()}.json", failure)
        return 0 if arguments.stage == "report" else EXPLAINED  # nothing follows the report
    if answer is not None:
        write_json(Path(f"{arguments.stage}.json"), answer)
    return 0


def _run_stage(attempt: Attempt, stage: str, argument: str) -> object:
    cluster, site = attempt.header.cluster, attempt.header.setup.site
    if cluster.kind == "hosts" and stage in ("probe", "build") and argument != "here":
        command = on_host(cluster.nodes[0], [*stage_command(attempt), stage, "here"], site)
        output_of(command, f"{stage} on {cluster.nodes[0]}")
        return None
    if stage in ("probe", "build", "measure", "agent"):
        os.environ.update(with_modules(site.modules, os.environ))
    return STAGES[stage](attempt, argument)


def _validate(request_file: Path) -> object:
    request = json.loads(request_file.read_bytes())
    with chdir(request["launch_dir"]):
        setup = whole_setup(read_options(request["params"]))
        outdir = Path(setup.options.outdir).resolve()
        attempt = begin_attempt(setup, outdir, request["session"], resume=request["resume"])
    write_json(outdir / "pipeline_info" / f"{attempt.owner.replace('/', '-')}.json", request)
    if attempt.header.cluster.kind == "slurm":
        start_watchdog(attempt)
    return {
        "stage": shlex.join(stage_command(attempt)),
        "request": slurm_request(attempt, "preparing", 1, _PREPARING_SECONDS),
    }


def _end_with_nextflow() -> None:
    """A killed Nextflow cannot stop its tasks, so those on its own node watch for that."""
    if wait_for_nextflows_end():
        os.kill(os.getpid(), signal.SIGTERM)
