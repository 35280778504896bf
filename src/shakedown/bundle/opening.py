"""Results wherever they are: in a database, a results folder or a bundle."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shakedown.bundle.archive import is_archive, unpack
from shakedown.bundle.layout import MANIFEST, Manifest, lay_out_evidence, read_manifest
from shakedown.bundle.redaction import exposes_values, redact
from shakedown.core.errors import InputError
from shakedown.measure.collect import collect_run, planned_attempts
from shakedown.measure.journal import DATABASE, runs_in
from shakedown.report.inputs import KEPT_FOLDER
from shakedown.report.project import PROJECT_FOLDER
from shakedown.store.database import altered_definitions, copy_database
from shakedown.store.read import load_runs
from shakedown.store.write import store_runs


@dataclass(frozen=True)
class Opened:
    folder: Path  # laid out as a results folder
    manifest: Manifest
    damage: list[str]  # where the files and the manifest disagree


@contextmanager
def opened(bundle: Path, wanted: Callable[[str], bool]) -> Iterator[Opened]:
    """The bundle, unpacked. Only the wanted files are written out, but all are checked."""
    with tempfile.TemporaryDirectory(prefix="shakedown-bundle-") as scratch:
        folder = Path(scratch)
        checksums, broken = unpack(bundle, folder, lambda name: name == MANIFEST or wanted(name))
        if broken and MANIFEST not in checksums:
            raise InputError(f"{bundle}: not a bundle, or {broken}")
        manifest = read_manifest(folder, bundle)
        damage = [*filter(None, [broken]), *manifest.mismatches(checksums)]
        yield Opened(folder, manifest, damage)


@contextmanager
def database_of(path: Path) -> Iterator[Path]:
    """A database to show or pass on: `stored_database_of`, without what may be secrets."""
    with stored_database_of(path) as stored, without_exposed_values(stored) as database:
        yield database


@contextmanager
def without_exposed_values(database: Path) -> Iterator[Path]:
    """The database, or a redacted copy if an earlier version recorded what may be secrets."""
    if not any(map(exposes_values, load_runs(database))):
        yield database
        return
    with _copy_of(database) as copy:
        lay_out_evidence(copy.parent)
        redact(copy.parent)
        yield copy


@contextmanager
def stored_database_of(path: Path) -> Iterator[Path]:
    """A database to read, with the report's kept options and its project in the same folder.

    While a run into it is unfinished, it is a copy with the launches so far.
    """
    if not is_archive(path):
        with _with_unfinished_runs(path / DATABASE if path.is_dir() else path) as database:
            yield database
        return
    wanted = DATABASE, KEPT_FOLDER, PROJECT_FOLDER
    with opened(path, lambda name: name.partition("/")[0] in wanted) as bundle:
        database = bundle.folder / DATABASE
        try:
            if damage := bundle.damage or altered_definitions(database):
                raise InputError(f"{path}: damaged: {damage[0]!r}; `shakedown verify` says more")
        except InputError as error:
            raise InputError(str(error).replace(f"{bundle.folder}/", f"{path}: ")) from None
        yield database


@contextmanager
def _with_unfinished_runs(path: Path) -> Iterator[Path]:
    unfinished = [
        run
        for run in (runs_in(path.parent) if path.name == DATABASE else [])
        if (attempts := planned_attempts(run)) and not attempts[-1].has("aggregated.json")
    ]
    if not unfinished:
        yield path
        return
    with _copy_of(path) as copy:
        store_runs(copy, (collect_run(run, finished=False) for run in unfinished))
        yield copy


@contextmanager
def _copy_of(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / DATABASE
        copy_database(path, copy)
        if (path.parent / KEPT_FOLDER).is_dir():
            shutil.copytree(path.parent / KEPT_FOLDER, copy.parent / KEPT_FOLDER)
        yield copy
