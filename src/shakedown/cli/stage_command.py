"""`shakedown stage`: how Nextflow's processes call the package."""

import argparse
import json
import os
import shlex
import signal
import threading
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any, cast

from shakedown.config.nextflow_config import Setting, with_config
from shakedown.config.options import profile_params, read_options
from shakedown.config.setup import Setup
from shakedown.core.commands import output_of
from shakedown.core.decoding import from_data, write_json
from shakedown.core.errors import InputError, ShakedownError
from shakedown.core.messages import say
from shakedown.measure.inherited import leave_enclosing_job
from shakedown.measure.journal import DATABASE, Attempt
from shakedown.measure.mpi_start import on_host
from shakedown.measure.processes import exit_on_signals
from shakedown.pipeline.earlier_options import as_before
from shakedown.pipeline.failures import EXPLAINED, keep_reserve, release_reserve, tell_failure
from shakedown.pipeline.orphans import nextflow_pid, wait_for_nextflows_end
from shakedown.pipeline.retesting import NothingToRetestError
from shakedown.pipeline.stages import STAGES
from shakedown.pipeline.start import begin_attempt, check_outdir, whole_setup
from shakedown.pipeline.task_commands import PREPARING, slurm_request, stage_command
from shakedown.pipeline.watchdog import start_watchdog
from shakedown.software.prefixes import with_modules

_PREPARING_SECONDS = 1800  # for probing, or for building


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, help="the attempt's folder; or the request, to check or validate"
    )
    parser.add_argument("stage", choices=["check", "validate", *STAGES])
    parser.add_argument("argument", nargs="?", default="")


def run(arguments: argparse.Namespace) -> int:
    exit_on_signals()
    if arguments.stage != "watchdog":
        threading.Thread(target=_end_with_nextflow, daemon=True).start()
    try:
        answer = None
        if arguments.stage == "check":
            _checked(arguments.path)
        elif arguments.stage == "validate":
            answer = _validate(arguments.path)
        else:
            answer = _run_stage(Attempt(arguments.path), arguments.stage, arguments.argument)
    except (ShakedownError, OSError) as error:
        messages = os.environ.get("SHAKEDOWN_MESSAGES")
        if not messages or arguments.stage == "agent" or arguments.argument == "here":
            raise
        tell_failure(error)
        return EXPLAINED
    if answer is not None:
        write_json(Path(f"{arguments.stage}.json"), answer)
    return 0


def _run_stage(attempt: Attempt, stage: str, argument: str) -> object:
    cluster, site = attempt.header.cluster, attempt.header.setup.site
    if cluster.kind == "hosts" and stage in ("probe", "build") and argument != "here":
        command = on_host(cluster.nodes[0], [*stage_command(attempt), stage, "here"], site)
        output_of(command, f"{stage} on {cluster.nodes[0]}")
        return None
    if stage in ("probe", "build", "measure", "soak", "agent"):
        if cluster.kind == "slurm" and stage != "agent":
            leave_enclosing_job(cluster)
        os.environ.update(with_modules(site.modules, os.environ))
    answer = STAGES[stage](attempt, argument)
    if stage == "aggregate":
        _link_outputs([attempt.run.outdir / DATABASE])
    elif stage == "report":
        _link_outputs(map(Path, cast("list[str]", answer)))
        release_reserve()
        return None
    return answer


def _link_outputs(files: Iterable[Path]) -> None:
    """Link the files into the task's folder, where Nextflow looks for its outputs."""
    for file in files:
        Path(file.name).symlink_to(os.path.relpath(file))


def _checked(request_file: Path) -> tuple[dict[str, Any], Setup, Path]:
    """The request, with the setup and the output folder that it comes to. It starts nothing."""
    request = json.loads(request_file.read_bytes())
    profile_params(request["profile"], allow_unknown=True)
    settings = from_data(list[Setting], request["config"], request_file)
    with chdir(request["launch_dir"]):
        options = read_options(request["params"])
        setup = with_config(whole_setup(as_before(options, request["params"])), settings)
        if setup.options.scheduler != options.scheduler:
            raise InputError("--retest: these results are from Slurm's nodes; add -profile slurm")
        outdir = Path(setup.options.outdir).resolve()
    check_outdir(outdir)
    return request, setup, outdir


def _validate(request_file: Path) -> object:
    request, setup, outdir = _checked(request_file)
    keep_reserve()
    try:
        with chdir(request["launch_dir"]):
            attempt = begin_attempt(setup, outdir, request["session"], resume=request["resume"])
    except NothingToRetestError as done:
        say(str(done))
        release_reserve()
        return {}
    write_json(outdir / "pipeline_info" / f"{attempt.owner.replace('/', '-')}.json", request)
    if attempt.header.cluster.kind == "slurm":
        start_watchdog(attempt)
    return {
        "stage": shlex.join(stage_command(attempt)),
        "request": slurm_request(attempt, PREPARING, 1, _PREPARING_SECONDS),
    }


def _end_with_nextflow() -> None:
    """Stop this task when the Nextflow on its node ends, as a killed one cannot stop it."""
    if nextflow_pid() and wait_for_nextflows_end():
        os.kill(os.getpid(), signal.SIGTERM)
