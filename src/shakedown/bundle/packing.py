"""Gathers results into a bundle's layout, and seals them."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from shakedown import __version__
from shakedown.bundle.annotations import code_digest, write_statements
from shakedown.bundle.archive import pack
from shakedown.bundle.layout import FORMAT, MANIFEST, RAW, REPORTS, Manifest, lay_out_evidence
from shakedown.bundle.opening import stored_database_of
from shakedown.bundle.project_text import rewrite_project
from shakedown.bundle.rebuild import is_meter
from shakedown.bundle.redaction import exposes_values, mask_of, redact
from shakedown.core.errors import InputError
from shakedown.core.files import file_sha256
from shakedown.core.messages import say
from shakedown.measure.journal import DATABASE, committed_files, runs_in
from shakedown.measure.masking import Mask
from shakedown.report.inputs import KEPT_FOLDER
from shakedown.report.project import PROJECT_FOLDER, Project, project_in, replace_project
from shakedown.store.database import copy_database
from shakedown.store.merge import copy_exclusions, copy_runs
from shakedown.store.read import load_files_by_run, load_runs


def gather(results: Path, folder: Path) -> list[str]:
    """Copy a results folder or a database into a bundle's layout, even while a run writes to it.

    Returns the reports that are left out, because they may show a value that is now withheld.
    """
    database = results / DATABASE if results.is_dir() else results
    if not database.is_file():
        raise InputError(f"{database}: there is no such database")
    folder.mkdir()
    if database.name == DATABASE:
        outdir = database.parent
        beside = [outdir / name for name in REPORTS if (outdir / name).is_file()]
        trees = [outdir / KEPT_FOLDER, *(run.folder for run in runs_in(outdir))]
        for path in [*beside, *(path for tree in trees for path in committed_files(tree))]:
            shutil.copyfile(path, _made_room_for(folder / path.relative_to(outdir)))
    copy_database(database, folder / DATABASE)  # second, so that it is never behind the files
    _rewrite_database(folder)
    lay_out_evidence(folder)
    outdated = [name for name in REPORTS if (folder / name).exists()]
    exposing = list(filter(exposes_values, load_runs(folder / DATABASE)))
    if not exposing:
        outdated = []
    if database.name == DATABASE and (project := project_in(database.parent)):
        _gather_project(project, folder, mask_of(exposing) if exposing else None)
    for name in outdated:
        (folder / name).unlink()
    if redact(folder):
        _rewrite_database(folder)
    write_statements(folder)
    return outdated


def seal(folder: Path, images: dict[str, Path], output: Path, *, anonymized: bool) -> int:
    """Write the manifest and the archive, and return the number of files."""
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    files = dict(sorted(files.items())) | images
    checksums = {name: file_sha256(path) for name, path in files.items()}
    manifest = Manifest(FORMAT, __version__, code_digest(), anonymized, checksums)
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=1) + "\n")
    pack({MANIFEST: folder / MANIFEST} | files, output)
    return len(files)


def _gather_project(project: Project, folder: Path, mask: Mask | None) -> None:
    """Its files without by-products. Its authors may have pasted in what `mask` withholds."""
    left_out = [name for name in project.entries if name not in project.files]
    if mask and project.edited:
        left_out += rewrite_project(project, folder, mask.output, mask.output)
    else:
        replace_project(folder / PROJECT_FOLDER, project.files, project.stamp)
    if left_out:
        why = "links, or files that may hold a withheld value" if mask else "links"
        say(f"note: left out of {PROJECT_FOLDER}/ as {why}: {', '.join(left_out)}")


def _rewrite_database(folder: Path) -> None:
    """Write the database afresh: SQLite's bytes tell of every write, and keep what was deleted."""
    fresh = folder / "fresh.sqlite"
    with stored_database_of(folder) as database:
        runs = sorted((run for run, _ in load_files_by_run(database)), key=is_meter)
        if not runs:
            raise InputError("the database holds no runs")
        copy_runs(database, fresh, [run.id for run in runs])
        copy_exclusions(database, fresh)
    fresh.replace(folder / DATABASE)
    for unlisted in {run.id for run in runs_in(folder)} - {run.id for run in runs}:
        shutil.rmtree(folder / RAW / unlisted)


def _made_room_for(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
