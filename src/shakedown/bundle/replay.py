"""Turns a bundle's run, and the values that it withholds, into a command that runs it here."""

import getpass
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from shakedown.bundle.layout import run_folder
from shakedown.config.setup import Setup
from shakedown.config.site import load_site
from shakedown.config.yaml_files import read_yaml
from shakedown.core.decoding import from_data, normal_key
from shakedown.core.errors import InputError, suggest
from shakedown.core.source import VARIANTS
from shakedown.measure.collect import planned_attempts
from shakedown.measure.journal import DATABASE, Attempt, KeptSource
from shakedown.measure.withholding import is_marker
from shakedown.store.read import load_dataset

# The rest of a study's report options is its authors' word on their own machine.
_PORTABLE_REPORT_KEYS = ("sections", "titles", "formats", "margin", "baseline_variant")
Values = dict[tuple[str, str], str]  # by variant and variable
Needed = dict[str, list[tuple[str, str]]]  # by NAME or VARIANT:NAME, the places that it fills


def attempt_to_replay(folder: Path, name: str | None) -> Attempt:
    """The last of the named run, or of the latest measured one that is no retest."""
    runs = load_dataset(folder / DATABASE).runs
    measured = [run for run, info in runs.items() if info.origin == "measured"]
    if not measured:
        raise InputError("the bundle holds no measured run, so there is nothing to replay")
    if name and name not in measured:
        raise InputError(f"--run: there is no measured run '{name}'; {suggest(name, measured)}")
    whole = [run for run in measured if not runs[run].retest] or measured
    run = run_folder(folder, runs[name or whole[-1]])
    attempts = planned_attempts(run)
    if not (attempts and (attempts[-1].source.pipeline / "bin/shakedown").is_file()):
        raise InputError(f"the bundle does not hold the source of run {run.id}")
    return attempts[-1]


def prepare_replay(
    attempt: Attempt, folder: Path, given: dict[str, str], values: Values | None = None
) -> list[str]:
    """Lay the source out in `folder`, which every node must see. `given` is this site's say.

    Its study and site may hold secrets, so `remove_settings` when the run is over.
    """
    setup, source = attempt.header.setup, KeptSource(folder)
    shutil.copytree(attempt.source.folder, folder)
    for path in folder.rglob("*"):
        if path.is_file() and path.read_bytes().startswith((b"#!", b"\x7fELF")):
            path.chmod(0o755)
    study: dict[str, Any] = _mapping(source.study) | {"name": setup.study.name}
    report = {normal_key(key): value for key, value in (study.get("report") or {}).items()}
    study["report"] = {key: report[key] for key in _PORTABLE_REPORT_KEYS if key in report}
    study |= _variables(attempt, source, study, values or {})
    _write_yaml(source.study, study)

    options = {"study": str(source.study), "size": setup.options.size}
    options["runtime"] = setup.options.runtime
    if source.benchmarks.is_dir():
        options["benchmarks"] = str(source.benchmarks)
    # The original's choice of nodes and GPUs was about its own machine.
    options["only"] = ",".join(setup.selection.only.benchmarks)
    options["skip"] = ",".join(setup.selection.skip.benchmarks)
    if options["only"] and given.get("only") and not _names_any(given["only"], attempt):
        given = given | {"only": f"{options['only']},{given['only']}"}
    if options["skip"] and given.get("skip"):
        given = given | {"skip": f"{options['skip']},{given['skip']}"}
    options |= given
    if "site" in given and load_site(Path(given["site"])).benchmarks:
        # Its folders would clash with the bundle's copies of the same benchmarks.
        options["site"] = str(folder / "site.yaml")
        _write_yaml(folder / "site.yaml", _mapping(Path(given["site"])) | {"benchmarks": []})
    words = [f"--{name}={value}" for name, value in options.items() if value]
    return [str(source.pipeline / "bin/shakedown"), "run", *words]


def remove_settings(folder: Path) -> None:
    for path in (KeptSource(folder).study, folder / "site.yaml"):
        path.unlink(missing_ok=True)


def _variables(
    attempt: Attempt, source: KeptSource, study: dict[str, Any], values: Values
) -> dict[str, Any]:
    """The study's keys that give its variants their values. No launch needs those that lack."""
    setup = attempt.header.setup
    variants = dict(study.get("variants") or {})
    for name, variant in setup.study.variants.items():
        if any(map(is_marker, variant.env.values())):
            written = variants.get(name) or _built_in_variants(source)[name]
            env = {n: values.get((name, n), value) for n, value in variant.env.items()}
            variants[name] = {
                key: each for key, each in written.items() if normal_key(key) != "env"
            }
            variants[name]["env"] = {n: value for n, value in env.items() if not is_marker(value)}
    keys: dict[str, Any] = {"variants": variants}
    if setup.site.safe_env:
        keys["safe_env"] = setup.study.safe_env + setup.site.safe_env
    return keys


def _built_in_variants(source: KeptSource) -> dict[str, Any]:
    return from_data(dict[str, Any], read_yaml(source.pipeline / VARIANTS), VARIANTS)


def _names_any(selection: str, attempt: Attempt) -> bool:
    named = {word.strip().lower() for word in selection.split(",")}
    return any(each.benchmark in named for each in attempt.header.setup.study.experiments)


def _mapping(path: Path) -> dict[str, Any]:
    data = from_data(dict[str, Any], read_yaml(path), path)
    return {normal_key(key): value for key, value in data.items()}


def _write_yaml(path: Path, data: object) -> None:
    path.touch()
    path.chmod(0o600)
    path.write_text(yaml.safe_dump(data, sort_keys=False))


def needed_values(setup: Setup, given: Mapping[str, str]) -> Needed:
    """Those of the variants that will be launched. The sender's site is not used."""
    known = {each.benchmark for each in setup.study.experiments}
    only, skip = (
        known.intersection(word.strip().lower() for word in given.get(name, "").split(","))
        for name in ("only", "skip")
    )
    benchmarks = (only or setup.benchmarks.keys()) - skip
    experiments = (each for each in setup.study.experiments if each.benchmark in benchmarks)
    launched = {name: setup.study.variants[name].env for e in experiments for name in e.variants}
    needed: Needed = {}
    for variant, env in launched.items():
        for name in (name for name, value in env.items() if is_marker(value)):
            # Where the run had several values, one for all would make its variants alike.
            values = {each[name] for each in (setup.site.env, *launched.values()) if name in each}
            label = f"{variant}:{name}" if len(values) > 1 else name
            needed.setdefault(label, []).append((variant, name))
    return needed


def found_values(needed: Needed, options: Sequence[str], site_env: Mapping[str, str]) -> Values:
    """The needed values, from --env, or else the site file, the shell, or the user."""
    given = {}
    for option in options:
        label, equals, value = option.partition("=")
        if not equals:
            raise InputError("--env takes NAME=VALUE, or VARIANT:NAME=VALUE")
        if label not in needed:
            hint = suggest(label, needed) if needed else "it needs none"
            raise InputError(f"--env: the replay needs no value of '{label}'; {hint}")
        given[label] = value
    known = {**os.environ, **site_env, **given}
    missing = [label for label in needed if label not in known]
    if missing and not (sys.stdin and sys.stdin.isatty()):
        raise InputError(
            f"the bundle withholds the value of {', '.join(missing)}, which its study needs; "
            f"add --env {missing[0]}=VALUE"
        )
    known |= {label: _typed(label) for label in missing}
    return {place: known[label] for label, places in needed.items() for place in places}


def _typed(label: str) -> str:
    try:
        return getpass.getpass(f"The bundle withholds the value of {label}. Type it here: ")
    except EOFError:
        raise InputError(f"no value of {label} was given, so nothing was run") from None
