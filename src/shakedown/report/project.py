"""The Quarto project beside a report, which is ours until its authors edit it, and then theirs."""

import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from shakedown.core.decoding import read_json
from shakedown.core.errors import InputError
from shakedown.core.files import digest_of
from shakedown.core.messages import say
from shakedown.core.wording import listing
from shakedown.model.dataset import Dataset

PROJECT_FOLDER = "report"
STAMP = ".shakedown.json"
# What Quarto, editors and file managers leave, and `report --outdir` into the project itself.
_BY_PRODUCT = re.compile(
    r"(.*/)?(\..*|#.*#|~\$.*|.*(~|\.bak|\.swp|\.orig)|Thumbs\.db|desktop\.ini|_freeze)"
    r"|report\.(html|pdf|docx|typ)|report_files|report-study"
)


@dataclass(frozen=True)
class Stamp:
    results: str  # see `results_digest`
    files: dict[str, str]  # checksums of the files as we wrote them


@dataclass(frozen=True)
class Project:
    """A project as it is found. Links in it are never followed."""

    folder: Path
    stamp: Stamp

    @cached_property
    def entries(self) -> list[str]:
        return sorted(name for name in _entries(self.folder) if not _BY_PRODUCT.fullmatch(name))

    @cached_property
    def files(self) -> dict[str, bytes]:
        paths = {name: self.folder / name for name in self.entries}
        return {name: path.read_bytes() for name, path in paths.items() if _is_plain(path)}

    @cached_property
    def edited(self) -> list[str]:
        """What was changed or added. Writing a deleted file again loses nothing."""
        return [
            name
            for name in self.entries
            if name not in self.files or checksum(self.files[name]) != self.stamp.files.get(name)
        ]


def project_in(outdir: Path) -> Project | None:
    """None if there is none, or the folder of that name is not ours."""
    folder = outdir / PROJECT_FOLDER
    if folder.is_symlink() or not _is_plain(folder / STAMP):
        return None
    try:
        return Project(folder, read_json(Stamp, folder / STAMP))
    except InputError:
        return None


def checksum(content: bytes) -> str:
    """The same after an editor or Git has changed only the line endings.

    theme/for-html.lua works it out too, and Pandoc has no other hash than SHA-1.
    """
    if b"\0" not in content:
        content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip(b"\n")
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()


def results_digest(dataset: Dataset) -> str:
    """Changes with what a report rests on, but not with the names, which anonymizing replaces."""
    values = (
        f"{row.status} {row.unit} {row.value or 0:.9g} {sorted(row.flags)}"
        for row in dataset.results
    )
    return digest_of([sorted(values), sum(map(len, dataset.machines.values()))])


def update_project(
    outdir: Path, files: Mapping[str, bytes], dataset: Dataset, sent: Project | None = None
) -> None:
    """Write the project, unless that would lose anything. `sent` is a bundle's."""
    folder, results = outdir / PROJECT_FOLDER, results_digest(dataset)
    if (outdir / STAMP).exists():  # the report itself is being written into a project
        return
    with _alone_in(outdir):
        _recover(folder)
        found = project_in(outdir)
        if not found and not _is_vacant(folder):
            say(
                f"{folder} is not a project that Shakedown wrote, so it is left as it is; "
                "move it away to get the editable report"
            )
            return
        if not (found and found.edited):
            if sent and sent.edited:
                replace_project(folder, sent.files, sent.stamp)
                say(f"{folder} is from the bundle. Read it first: quarto render runs code in it")
            else:
                stamp = Stamp(results, {name: checksum(one) for name, one in files.items()})
                if not found or (found.stamp, found.entries) != (stamp, sorted(files)):
                    replace_project(folder, files, stamp)
        elif sent and sent.edited and sent.files != found.files:
            say("The bundle has other edits of the project; to get them, give another --outdir")
    if (found := project_in(outdir)) and found.edited:
        say(_left_alone(found, results, is_sent=bool(sent and sent.edited)))


def replace_project(folder: Path, files: Mapping[str, bytes], stamp: Stamp) -> None:
    """The folder has its old files or the new ones, never some of each. By-products stay."""
    new, old = _siblings(folder)
    try:
        stamped = {**files, STAMP: (json.dumps(asdict(stamp), indent=1) + "\n").encode()}
        for name, content in stamped.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
        if folder.exists():
            for name in filter(_BY_PRODUCT.fullmatch, set(_entries(folder)) - {STAMP}):
                _copy(folder / name, new / name)
            shutil.copymode(folder, new)
            folder.rename(old)
        new.rename(folder)
    finally:
        _recover(folder)


def _left_alone(project: Project, results: str, *, is_sent: bool) -> str:
    text = (
        f"{project.folder} has edits ({listing(project.edited, 3)}), so it is left as it is. "
        "They are in what quarto render builds there, and not in the report beside it."
    )
    if project.stamp.results == results:
        return text
    source = "the bundle's results.sqlite" if is_sent else "these results"
    return (
        f"{text}\nIt is stale: the results have changed since it was written. For a fresh one, "
        f"rename that folder and run shakedown report on {source}."
    )


def _entries(root: Path, within: str = "") -> Iterator[str]:
    """The files and links under a folder. A folder of by-products is one entry."""
    for path in (root / within).iterdir():
        name = within + path.name
        if path.is_dir() and not path.is_symlink() and not _BY_PRODUCT.fullmatch(name):
            yield from _entries(root, f"{name}/")
        else:
            yield name


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _is_vacant(folder: Path) -> bool:
    if folder.is_symlink():
        return False
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, destination, symlinks=True)
    else:
        shutil.copy2(source, destination, follow_symlinks=False)


def _siblings(folder: Path) -> tuple[Path, Path]:
    return folder.with_name(f".{folder.name}.new.part"), folder.with_name(
        f".{folder.name}.old.part"
    )


def _recover(folder: Path) -> None:
    """Finish or undo a replacement, also one that was killed."""
    new, old = _siblings(folder)
    if old.is_dir() and not os.path.lexists(folder):
        old.rename(folder)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def _alone_in(outdir: Path) -> Iterator[None]:
    descriptor = os.open(outdir, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems lock no folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
