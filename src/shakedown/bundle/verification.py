"""Holds an unpacked bundle's database and findings against its raw evidence."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from shakedown import __version__
from shakedown.bundle.annotations import code_digest, findings_of, statements_of
from shakedown.bundle.earlier_imports import is_earlier_import
from shakedown.bundle.layout import FINDINGS, RAW, STATEMENTS, place_of, run_folder
from shakedown.bundle.mismatches import Difference, differences, run_differences
from shakedown.bundle.opening import Opened
from shakedown.bundle.rebuild import derived_run, is_meter, judged_again
from shakedown.core.errors import InputError, ShakedownError, explain
from shakedown.core.files import file_sha256
from shakedown.core.source import source_revision
from shakedown.measure.collect import planned_attempts
from shakedown.measure.journal import DATABASE, runs_in
from shakedown.model import Evidence, RunInfo
from shakedown.model.dataset import EvidenceRef
from shakedown.store.database import altered_definitions, writing
from shakedown.store.merge import copy_exclusions, copy_runs
from shakedown.store.read import load_dataset, load_evidence, load_files_by_run
from shakedown.store.write import store_runs

# What the readers of our own files may raise on files that somebody has edited.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError)


@dataclass
class Verification:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)  # by earlier imports
    runs: int = 0
    launches: int = 0
    results: int = 0
    findings: int = 0


def verification_of(bundle: Opened) -> Verification:
    found = verify_folder(bundle.folder, same_code=bundle.manifest.code == code_digest())
    if found.problems and bundle.manifest.code != code_digest():
        found.notes.insert(0, _writer(bundle))
    return replace(found, problems=bundle.damage + found.problems)


def _writer(bundle: Opened) -> str:
    """Which Shakedown wrote the bundle, since this one may read a log differently."""
    manifest, revisions = bundle.manifest, []
    with suppress(ShakedownError, *_MALFORMED):
        revisions = [run.revision for run, _ in load_files_by_run(bundle.folder / DATABASE)]
    measured = ", ".join(dict.fromkeys(filter(None, revisions)))
    return (
        f"it was packed by Shakedown {manifest.version} (code {manifest.code})"
        + (f" and measured by revision {measured}" if measured else "")
        + f"; this is {__version__} (code {code_digest()}), which may read a log differently"
    )


def verify_folder(folder: Path, *, same_code: bool = True) -> Verification:
    """Check unpacked results. With `same_code`, the findings must agree to the word."""
    found = Verification()
    with tempfile.TemporaryDirectory(prefix="shakedown-verify-") as scratch:
        derived = Path(scratch, "derived.sqlite")
        with _reporting(found, f"{DATABASE} cannot be checked"):
            found.problems += altered_definitions(folder / DATABASE)
            if not found.problems:
                _derive_runs(folder, derived, found)
                with _reporting(found, f"{STATEMENTS} cannot be checked"):
                    said = json.loads((folder / STATEMENTS).read_bytes())
                    unequal = differences(statements_of(folder / DATABASE), said, DATABASE)
                    found.problems += [difference.text for difference in unequal]
                if found.unread:
                    found.notes.append(
                        "its earlier imports lack what is now read from their files too: "
                        + ", ".join(sorted(found.unread))
                    )
                copy_exclusions(folder / DATABASE, derived)
                with _reporting(found, f"{FINDINGS} cannot be checked"):
                    _check_findings(folder, derived, found, same_code=same_code)
    found.problems = [problem.replace(f"{folder}/", "") for problem in found.problems]
    return found


@contextmanager
def _reporting(found: Verification, what: str) -> Iterator[None]:
    try:
        yield
    except (ShakedownError, OSError) as error:
        found.problems.append(f"{what}: {explain(error)}")
    except (*_MALFORMED, StopIteration) as error:
        found.problems.append(f"{what}: its data is malformed ({error!r})")


def _derive_runs(folder: Path, derived: Path, found: Verification) -> None:
    database = folder / DATABASE
    runs = sorted(load_files_by_run(database), key=lambda each: is_meter(each[0]))
    measured = {run.id for run, _ in runs if run.origin == "measured"}
    for unlisted in sorted({each.id for each in runs_in(folder)} - measured):
        found.problems.append(f"{RAW}/{unlisted}: the database lacks this run")
    with writing(derived):
        pass
    for run, files in runs:
        done = found.runs
        if run.origin == "synthetic" and not files:
            found.notes.append(f"run {run.id} is synthetic: generated, with no evidence to check")
        else:
            with _reporting(found, f"run {run.id} cannot be derived from its evidence"):
                _check_run(run, files, folder, derived, found)
                found.runs += 1
        if found.runs == done:
            copy_runs(database, derived, [run.id])  # so that the others can still be checked


def _check_run(
    run: RunInfo, files: list[EvidenceRef], folder: Path, derived: Path, found: Verification
) -> None:
    imported = []
    for file in files:
        with _reporting(found, f"{DATABASE}: its copy of {file.name}"):
            load_evidence(folder / DATABASE, [file.sha256])
        if place := place_of(run, file):
            if not (folder / place).is_file():
                found.problems.append(f"{place}: missing, though the database rests on it")
            elif file_sha256(folder / place) != file.sha256:
                found.problems.append(f"{place}: changed: the database rests on other content")
            if run.origin != "measured":
                imported.append(Evidence(file.name, (folder / place).read_bytes()))
    again = derived_run(run, imported, folder, derived)
    if again.info.id != run.id:
        raise InputError("its files, system, labels or parameters are not those of its import")
    if run.origin == "measured":
        reworded = run.revision != source_revision()
        for path, record, judged in judged_again(run_folder(folder, run)):
            _add(differences(asdict(record), asdict(judged), str(path)), found, reworded=reworded)
            found.launches += 1
        for attempt in planned_attempts(run_folder(folder, run)):
            found.notes += [f"the source of run {run.id}: {one}" for one in attempt.source.caveats]
    is_earlier, before = is_earlier_import(run), len(found.problems)
    # The findings rest on what an earlier import read, and not on all that is read today.
    reread = derived.with_name("reread.sqlite") if is_earlier else derived
    store_runs(reread, [again])
    unequal = run_differences(folder / DATABASE, reread, run, found.unread)
    _add(unequal, found, reworded=is_earlier or run.version not in (None, __version__))
    if is_earlier:
        copy_runs(folder / DATABASE, derived, [run.id])
        if len(found.problems) > before:
            found.notes.append(
                f"run {run.id} was imported by a revision that wrote format 1, and this one "
                f"({source_revision()}) reads it differently; import its files into a new database"
            )


def _add(unequal: Iterable[Difference], found: Verification, *, reworded: bool) -> None:
    """Record the differences. With `reworded`, another reason for the same status is only noted."""
    for difference in unequal:
        if difference.key == "reason" and reworded:
            found.notes.append(f"worded by another revision: {difference.text}")
        elif difference.key != "sha256" or not found.problems:  # a changed file is named once
            found.problems.append(difference.text)


def _check_findings(folder: Path, derived: Path, found: Verification, *, same_code: bool) -> None:
    dataset = load_dataset(derived)
    for exclusion in dataset.exclusions:
        found.notes.append(f"results excluded: {len(exclusion.keys)} ({exclusion.reason})")
    retired = (each for each in dataset.retirements if not each.undone)
    found.notes += [f"retired: {each.host or each.system} ({each.reason})" for each in retired]
    found.notes += [
        f"run {run.id} is unfinished" for run in dataset.runs.values() if not run.finished
    ]
    stated, again = json.loads((folder / FINDINGS).read_bytes()), findings_of(derived, folder)
    found.results, found.findings = len(dataset.results), len(again)
    changes = [
        f"{FINDINGS}: {problem}: {finding['text']}"
        for problem, some, others in (
            ("the evidence does not give", stated, again),
            ("it lacks", again, stated),
        )
        for finding in some
        if finding not in others
    ]
    if same_code:
        found.problems += changes
    elif changes:
        found.notes += [
            "another revision of Shakedown stated its findings, which differ:",
            *changes,
        ]
