"""`shakedown run`: checks the request, then becomes Nextflow."""

import argparse
import json
import os
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from shakedown.cli.pipeline_options import (
    add_pipeline_options,
    given_options,
    options_from,
    profiles_in,
)
from shakedown.cli.pipeline_options import set_aside as set_aside  # `dispatch` looks for it
from shakedown.config.options import profile_params, read_options
from shakedown.config.setup import Setup
from shakedown.config.yaml_files import read_yaml
from shakedown.core.decoding import from_data
from shakedown.core.errors import InputError
from shakedown.core.files import write_atomically
from shakedown.core.paths import PROJECT
from shakedown.pipeline.earlier_options import as_before
from shakedown.pipeline.start import check_outdir, session_to_resume, whole_setup
from shakedown.software.nextflow import nextflow_launcher


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser)
    parser.add_argument("-params-file", type=Path, metavar="FILE", help="these options, in a file")
    parser.epilog = "Other options with one dash are Nextflow's: -resume, -profile slurm, -c FILE."


def _read_params(file: Path) -> dict[str, Any]:
    params = from_data(dict[str, Any], read_yaml(file), file)
    try:
        read_options(params)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return params


def _with_session(words: list[str], setup: Setup, outdir: Path) -> list[str]:
    """The words, with the session of the run to take up after a bare -resume."""
    if "-resume" not in words:
        return words
    end = words.index("-resume") + 1
    is_bare = end == len(words) or words[end].startswith("-")
    session = session_to_resume(setup, outdir) if is_bare else None
    return [*words[:end], session, *words[end:]] if session else words


def _with_profile(words: list[str], name: str) -> list[str]:
    if "-profile" not in words:
        return ["-profile", name, *words]
    place = words.index("-profile") + 1
    return [*words[:place], f"{words[place]},{name}", *words[place + 1 :]]


def _has_own_config(words: list[str]) -> bool:
    """Whether Nextflow will read a config file of the user's, which may define profiles."""
    files = [Path(os.environ.get("NXF_CONFIG_FILE", "nextflow.config"))]
    files.append(Path(os.environ.get("NXF_HOME", "~/.nextflow"), "config").expanduser())
    found = {file.resolve() for file in files if file.exists()} - {PROJECT / "nextflow.config"}
    return bool(found or {"-c", "-config"} & set(words))


def run(arguments: argparse.Namespace) -> int:
    params = _read_params(arguments.params_file) if arguments.params_file else {}
    params |= given_options(arguments)
    words = arguments.passed_on
    asked = options_from(words, params, allow_unknown=_has_own_config(words))
    options = as_before(asked, [*params, *profile_params(profiles_in(words), allow_unknown=True)])
    if options.scheduler != asked.scheduler:
        words = _with_profile(words, options.scheduler)
    if options.runtime != asked.runtime:  # which says whether Nextflow installs our tools
        params["runtime"] = options.runtime
    setup = whole_setup(options)
    outdir = Path(options.outdir).resolve()
    check_outdir(outdir)
    command, variables = nextflow_launcher()

    info = outdir / "pipeline_info"
    stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    # In a file, where Nextflow neither turns 007 into 7 nor, thus escaped, expands ${…}.
    write_atomically(info / f"params-{stamp}.json", json.dumps(params).replace("$", r"\u0024"))
    command += ["-log", str(info / f"nextflow-{stamp}.log"), "run", str(PROJECT / "main.nf")]
    command += [
        "-params-file",
        str(info / f"params-{stamp}.json"),
        *_with_session(words, setup, outdir),
    ]
    # With its history under the results, -resume finds this folder's last run from anywhere.
    defaults = {"NXF_CACHE_DIR": str(info / "nextflow"), "NXF_WORK": str(info / "work")}
    defaults["NXF_ANSI_LOG"] = "false"
    # In any locale but a UTF-8 one, Java cannot open a path with an accent.
    os.execve(command[0], command, {**defaults, **variables, "LC_ALL": "C.UTF-8"})
