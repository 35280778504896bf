"""Begins a run, or takes up the one that Nextflow is resuming, and records its set-up."""

import json
import os
import re
import uuid
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from shakedown import __version__
from shakedown.config.options import Options
from shakedown.config.setup import Setup, benchmark_folders, load_setup
from shakedown.config.site import Site
from shakedown.core.decoding import from_data
from shakedown.core.errors import InputError
from shakedown.core.files import write_atomically
from shakedown.core.messages import say
from shakedown.core.source import source_revision
from shakedown.measure.collect import AUTHOR_FILES
from shakedown.measure.journal import DATABASE, Attempt, Header, RunFolder, runs_in
from shakedown.measure.vault import Vault
from shakedown.measure.withholding import (
    Change,
    Policy,
    is_marker,
    used_site,
    values_in,
    with_values,
)
from shakedown.pipeline.orphans import end_orphans, nextflow_pid, process_mark
from shakedown.pipeline.retesting import with_retest
from shakedown.pipeline.snapshot import keep_source, starter
from shakedown.probe.survey import survey_cluster
from shakedown.report.author_files import author_files
from shakedown.report.checking import check_options
from shakedown.software.prefixes import check_libraries
from shakedown.store.database import check_usable


def whole_setup(options: Options) -> Setup:
    """The setup, with the report's sections and files checked before hours of work."""
    setup = load_setup(options)
    study, folders = setup.study, benchmark_folders(options, setup.site)
    check_options(
        study.report, study.file, {e.benchmark: set() for e in study.experiments}, folders
    )
    author_files(study.report, study.folder)
    check_values_given(setup)
    return setup


def begin_attempt(setup: Setup, outdir: Path, session: str, *, resume: bool) -> Attempt:
    """The next attempt. Raises NothingToRetestError if --retest failed finds all in order."""
    check_libraries()
    check_outdir(outdir)
    cluster = survey_cluster(setup)
    now = datetime.now(UTC)
    run = _run_to_resume(setup, outdir, session) if resume else None
    if setup.options.retest:
        begun = run.attempts()[0].header.setup.retest if run else None
        setup, cluster = with_retest(setup, cluster, outdir, begun)
    if run is None:
        if (count := setup.options.node_count or 0) > len(cluster.nodes) and not setup.retest:
            raise InputError(f"--nodes {count}: the partition has {len(cluster.nodes)} to offer")
        run = RunFolder(outdir / "raw" / f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}")
    attempt = run.next_attempt()
    for number, file in enumerate(author_files(setup.study.report, setup.study.folder)):
        write_atomically(attempt.folder / AUTHOR_FILES / str(number), file.content)
    setup, withhold = recorded_setup(setup, run)
    keep_source(attempt, setup, withhold)
    attempt.save("starter.json", starter() | {"process": process_mark(nextflow_pid())})
    revision = source_revision(attempt.source.pipeline)
    header = Header(now.isoformat(), session, __version__, revision, setup, cluster)
    attempt.save("header.json", header)
    return attempt


def check_outdir(outdir: Path) -> None:
    # Nextflow's job scripts leave a $ for the shell, and Slurm fills in a % in its output's path.
    if odd := re.search(r"[$%\\\x00-\x1f]", str(outdir)):
        raise InputError(f"--outdir: job scripts cannot hold the {odd[0]!r} in {outdir}")
    existing = next(path for path in [outdir, *outdir.parents] if os.path.lexists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"--outdir: {existing} is not a folder that you can write to")
    check_usable(outdir / DATABASE)


def session_to_resume(setup: Setup, outdir: Path) -> str | None:
    """The session of the last such run. Nextflow's own last may be another study's."""
    alike = (run for run in reversed(runs_in(outdir)) if _is_same_run(run, setup))
    return next((run.attempts()[0].header.session for run in alike), None)


def _is_same_run(run: RunFolder, setup: Setup) -> bool:
    return _identity(run.attempts()[-1].header.setup) == _identity(setup)


def _identity(setup: Setup) -> object:
    """What makes it the same run. The study's content may change; that is for fingerprints."""
    options = replace(setup.options, outdir="", report=True, study="", site=None, benchmarks=None)
    options = replace(options, account=None, engine="any")
    return options, setup.study.name, setup.site.system, setup.labels


def _run_to_resume(setup: Setup, outdir: Path, session: str) -> RunFolder | None:
    earlier = [run for run in runs_in(outdir) if run.attempts()[0].header.session == session]
    end_orphans(earlier)
    for run in reversed(earlier):
        if _is_same_run(run, setup):
            say(f"Resuming run {run.id}")
            return run
    if other := session_to_resume(setup, outdir):
        raise InputError(f"the run with these options is another session's; use -resume {other}")
    say(f"{outdir} has no run with these options to resume, so this is a new one")
    return None


def check_values_given(setup: Setup) -> None:
    """Refuse markers in place of values, which a study out of a bundle has."""
    for name, value in values_in(_settings(setup)):
        if is_marker(value):
            raise InputError(
                f"the value of {name or 'a power command'} is '{value}', as results record it; "
                "put the real one in its place"
            )


def recorded_setup(setup: Setup, run: RunFolder) -> tuple[Setup, Change]:
    """The set-up for the run's next attempt, and how its values were withheld.

    The real ones go to the vault.
    """
    policy, vault, settings = Policy.of(setup), Vault(run.id), _settings(setup)
    headers = (json.loads((each.folder / "header.json").read_bytes()) for each in run.attempts())
    earlier = {variable for header in headers for variable in values_in(header["setup"])}

    def withhold(name: str, value: str) -> str:
        # One that the run has on record already stays, or its finished launches would not count.
        if policy.exposes(name, value) and (name, value) not in earlier:
            return vault.marker_for(name, value)
        return value

    variables = values_in(settings)
    markers = {withhold(*variable): variable for variable in variables}
    markers = {marker: variable for marker, variable in markers.items() if is_marker(marker)}
    vault.keep({marker: value for marker, (_, value) in markers.items()})
    if names := sorted({name for name, _ in markers.values() if name}):
        say(f"Recorded by name alone, unless listed under safe_env: {', '.join(names)}")
    known = {name for name, _ in earlier}
    changed = {n for marker, (n, _) in markers.items() if n in known and (n, marker) not in earlier}
    if names := sorted(changed - {""}):
        say(f"Launches with another value of {', '.join(names)} are measured again")
    return _with_recorded(setup, with_values(settings, withhold)), withhold


def _settings(setup: Setup) -> dict[str, object]:
    variants = {name: {"env": each.env} for name, each in setup.study.variants.items()}
    return {"site": asdict(used_site(setup)), "variants": variants}


def _with_recorded(setup: Setup, settings: dict[str, Any]) -> Setup:
    variants = {
        name: replace(each, **settings["variants"][name])
        for name, each in setup.study.variants.items()
    }
    site = from_data(Site, settings["site"], "the site")
    return replace(setup, site=site, study=replace(setup.study, variants=variants))
