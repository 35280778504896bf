"""The files of folders and archives. No archive is unpacked under its members' names."""

import io
import os
import re
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Self

from shakedown.core.errors import InputError
from shakedown.core.terminal import progress

MAX_FILE_BYTES = 64 * 2**20
MAX_ARCHIVE_BYTES = 256 * 2**20  # unpacked, or MAX_RATIO times its own size if that is more
MAX_RATIO = 100
MAX_MEMBERS = 100_000
_HIDDEN = (".", "~$", "__MACOSX")
_PACKED = re.compile(r"(?i)(?<=.)(\.tar)?\.(gz|bz2|xz|zst|zip|tar|tgz|tbz2?|txz)$")
_DOCUMENT_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}


@dataclass(frozen=True)
class Source:
    """One file, or why it cannot be read."""

    path: Path  # for messages
    names: tuple[str, ...]  # the parts of its absolute path, in which an archive is a folder
    root: int  # which of them the user named; for a file, its folder
    written: datetime | None = None
    error: str | None = None
    is_named: bool = False  # and not found in a folder


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    modified: float
    open: Callable[[], IO[bytes] | None] | None  # None: it is a link or a device


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes a header that is cut or damaged for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(error) from None


def read_sources(paths: Iterable[Path], left_out: Iterable[Path]) -> Iterator[tuple[Source, bytes]]:
    """Each file once, unpacked, without hidden ones and those that are `left_out`."""
    seen = {(*_names(path.parent), path.name) for path in left_out}
    for source in progress(list(_walk(paths)), "Reading files"):
        if source.names in seen:
            continue
        seen.add(source.names)
        try:
            yield from [(source, b"")] if source.error else _read(source)
        except InputError as error:
            yield replace(source, error=str(error)), b""


def without_packing(name: str) -> str:
    return _PACKED.sub("", name)


def valid_text(name: str) -> str:
    """The name in valid UTF-8, which that of a file need not be."""
    return name.encode(errors="replace").decode()


def _walk(paths: Iterable[Path]) -> Iterator[Source]:
    paths = list(paths)
    named = {os.path.realpath(path) for path in paths}
    for path in paths:
        if not path.is_dir():
            above = _names(path.absolute().parent)
            yield Source(path, (*above, valid_text(path.name)), len(above) - 1, is_named=True)
            continue
        top, unreadable = _names(path), list[OSError]()
        for folder, folders, files in os.walk(path, onerror=unreadable.append):
            folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
            above = (*top, *map(valid_text, Path(folder).relative_to(path).parts))
            for name in folders:
                target = Path(os.path.realpath(Path(folder, name)))
                if named.isdisjoint(map(str, (target, *target.parents))):
                    why = "it is a link to a folder elsewhere; name it too, to import it"
                    yield Source(Path(folder, name), (*above, valid_text(name)), 0, error=why)
            for name in sorted(files):
                if not name.startswith(_HIDDEN):
                    yield Source(Path(folder, name), (*above, valid_text(name)), len(top) - 1)
        for error in unreadable:
            yield Source(Path(error.filename), _names(Path(error.filename)), 0)


def _names(folder: Path) -> tuple[str, ...]:
    return ("", *map(valid_text, Path(os.path.realpath(folder)).parts[1:]))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        cause = getattr(error, "strerror", None) or f"its packing is cut off or damaged ({error})"
        raise InputError(cause) from None


def _unpacked(stream: IO[bytes]) -> IO[bytes]:
    from xopen import xopen  # only here, so that a site's own Python needs it only to import

    return xopen(stream, "rb", threads=0)  # type: ignore[no-any-return, call-overload, unused-ignore]


def _read(source: Source) -> Iterator[tuple[Source, bytes]]:
    with _refusing_damage():
        status = source.path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise InputError("it is not an ordinary file")
        most = max(MAX_ARCHIVE_BYTES, MAX_RATIO * status.st_size)
        # By descriptor, so that its content and not its name says how it is packed.
        with source.path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            stream = _unpacked(file)
            start = stream.read(tarfile.BLOCKSIZE)
            if _is_tar(start):
                with tempfile.TemporaryFile() as copy:
                    yield from _read_members(source, _tar_members(start, stream, copy, most), most)
                return
            if start.startswith(b"PK\x03\x04") and stream is file:
                archive = zipfile.ZipFile(file)
                if _DOCUMENT_PARTS.isdisjoint(archive.namelist()):
                    yield from _read_members(source, _zip_members(archive), most)
                    return
                file.seek(len(start))
            content = start + _rest(stream, MAX_FILE_BYTES + 1 - len(start))
            yield _checked(source, content, status.st_mtime)


def _is_tar(start: bytes) -> bool:
    with suppress(tarfile.HeaderError):
        return bool(tarfile.TarInfo.frombuf(start[: tarfile.BLOCKSIZE], "utf-8", "replace"))
    return False


def _rest(stream: IO[bytes], most: int) -> bytes:
    """Up to so many bytes, in pieces: asking for all at once sets that much memory aside."""
    pieces = []
    while piece := stream.read(min(most, 2**16)):
        pieces.append(piece)
        most -= len(piece)
    return b"".join(pieces)


def _checked(source: Source, content: bytes, modified: float) -> tuple[Source, bytes]:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    written = None
    with suppress(ValueError, OverflowError, OSError):
        written = datetime.fromtimestamp(int(modified), UTC)
    names = (*source.names[:-1], without_packing(source.names[-1]))
    return Source(source.path, names, source.root, written), content


def _too_large(most: int) -> InputError:
    return InputError(f"it unpacks to more than {most >> 20:,} MiB; unpack it first")


def _tar_members(start: bytes, stream: IO[bytes], copy: IO[bytes], most: int) -> Iterator[_Member]:
    """The members, from a copy, so that the whole is checked before any of it counts."""
    copy.write(start)
    while piece := stream.read(2**20):
        if copy.tell() + copy.write(piece) > most:
            raise _too_large(most)
    copy.seek(0)
    archive = tarfile.TarFile(fileobj=copy, tarinfo=_WholeHeader)
    for entry in archive:
        opener = partial(archive.extractfile, entry) if entry.isfile() or entry.islnk() else None
        yield _Member(
            f"{entry.name}/" if entry.isdir() else entry.name, entry.size, entry.mtime, opener
        )


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for entry in archive.infolist():
        # zipfile unpacks the other methods without a bound.
        if entry.flag_bits & 1 or entry.compress_type > zipfile.ZIP_DEFLATED:
            raise InputError("it has a password, or another method than deflate; unpack it first")
        modified = 0.0
        with suppress(ValueError):
            modified = datetime(*entry.date_time).timestamp()
        opener = None if stat.S_ISLNK(entry.external_attr >> 16) else partial(archive.open, entry)
        yield _Member(entry.filename, entry.file_size, modified, opener)


def _read_members(
    archive: Source, entries: Iterator[_Member], most: int
) -> Iterator[tuple[Source, bytes]]:
    members = list(islice(entries, MAX_MEMBERS + 1))
    if len(members) > MAX_MEMBERS:
        raise InputError(f"it has more than {MAX_MEMBERS:,} entries; unpack it first")
    if sum(member.size for member in members) > most:
        raise _too_large(most)
    if {"manifest.json", "results.sqlite"} <= {one.name.rpartition("/")[2] for one in members}:
        raise InputError("it is a bundle; add it to a database with `shakedown merge`")
    top = (*archive.names[:-1], without_packing(archive.names[-1]))
    root = len(top) - 1 if archive.is_named else archive.root
    unpacked, last = 0, (Path(), b"")
    members.reverse()  # of two with one name the later counts, as when they are unpacked
    for member in sorted(members, key=lambda member: member.name):
        parts = [valid_text(part).replace("\0", "?") for part in re.split(r"[/\\]", member.name)]
        parts = [part for part in parts if part not in ("", ".", "..")]
        if not parts or member.name.endswith("/") or any(p.startswith(_HIDDEN) for p in parts):
            continue
        source = Source(Path(archive.path, *parts), (*top, *parts), root)
        content = b""
        try:
            content = _content(member)
            found = _checked(source, content, member.modified)
        except InputError as error:
            found = replace(source, error=str(error)), b""
        # A member may be packed itself, and many hard links may lead to one.
        if (unpacked := unpacked + len(content)) > most:
            raise _too_large(most)
        if source.path != last[0]:
            last = source.path, content
            yield found
        elif content != last[1]:
            yield replace(source, error="a later entry of the archive has this name"), b""


def _content(member: _Member) -> bytes:
    with _refusing_damage():
        if not (stream := member.open and member.open()):
            raise InputError("it is not an ordinary file")
        packed = io.BytesIO(_rest(stream, MAX_FILE_BYTES + 1))
        content = _rest(_unpacked(packed), MAX_FILE_BYTES + 1)
    if _is_tar(content):
        raise InputError("it is an archive within an archive; unpack the outer one first")
    return content
