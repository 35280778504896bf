"""A launch's own folder on a scratch disk, and the removal of those that a kill left.

    shakedown-storage-X.list   written first: whose it is, and the names that it will make
    shakedown-storage-X/       those names, and nothing else

The list is locked while its launch lasts. Nothing is removed that a list of this user does not
name, and no link is followed.
"""

import fcntl
import os
import shutil
import socket
import stat
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from shakedown.core.decoding import from_json
from shakedown.core.errors import InputError
from shakedown.core.files import canonical_json

_PREFIX, _SUFFIX = "shakedown-storage-", ".list"
_MAX_LIST_BYTES = 65536


@dataclass(frozen=True)
class _Listing:
    host: str
    expires: float  # Unix time, by which its launch has ended or been stopped
    names: list[str]  # patterns


class OwnFolder:
    def __init__(self, parent: Path, names: list[str], seconds: float) -> None:
        """Make the folder, in which a launch may make these names for so many seconds."""
        self._descriptor, path = tempfile.mkstemp(_SUFFIX, _PREFIX, parent)
        self._list, self._names, self.path = Path(path), names, Path(path).with_suffix("")
        listing = _Listing(socket.gethostname(), time.time() + seconds, names)
        try:
            with suppress(OSError):  # some file systems have no locks
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.write(self._descriptor, canonical_json(asdict(listing)).encode())
            os.fsync(self._descriptor)
            self.path.mkdir(0o700)
        except OSError:
            os.close(self._descriptor)
            self._list.unlink()
            raise

    def remove(self) -> None:
        with suppress(OSError):  # the list stays, so a later run tries again
            _remove(self._list, self._names)
        os.close(self._descriptor)


def remove_leftovers(parent: Path, *, of_any_host: bool = True) -> None:
    """Remove the folders of this user's launches that have died."""
    for path in parent.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError, InputError), ExitStack() as cleanup:
            if not _is_ours(path.lstat(), stat.S_IFREG):
                continue
            descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
            cleanup.callback(os.close, descriptor)
            listing = from_json(_Listing, os.read(descriptor, _MAX_LIST_BYTES), path.name)
            is_held, is_here = _is_locked(descriptor), listing.host == socket.gethostname()
            # A shared file system may keep each node's locks to itself.
            has_expired = listing.expires < time.time() and (is_here or of_any_host)
            if (is_here and is_held is False) or (has_expired and not is_held):
                _remove(path, listing.names)


def _is_ours(status: os.stat_result, kind: int) -> bool:
    return stat.S_IFMT(status.st_mode) == kind and status.st_uid == os.geteuid()


def _is_locked(descriptor: int) -> bool | None:
    """Whether another process holds the file's lock, or None if there are no locks."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    return False


def _remove(listing: Path, names: list[str]) -> None:
    folder = listing.with_suffix("")
    with suppress(FileNotFoundError), ExitStack() as cleanup:
        inside = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        cleanup.callback(os.close, inside)
        if not _is_ours(os.fstat(inside), stat.S_IFDIR):
            return
        for entry in list(os.scandir(inside)):
            if any(fnmatchcase(entry.name, name) for name in names):
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.name, dir_fd=inside)
                else:
                    os.unlink(entry.name, dir_fd=inside)
        folder.rmdir()
    if not os.path.lexists(folder):
        listing.unlink()
