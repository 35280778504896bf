"""On a node: which scratch folder a launch gets, or why it gets none."""

import errno
import math
import mmap
import os
import re
import resource
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from shakedown.config.storage import StorageSettings
from shakedown.core.commands import output_if_any
from shakedown.core.wording import counted, size
from shakedown.measure.scratch_files import OwnFolder, remove_leftovers
from shakedown.model import Params
from shakedown.plan.scratch import Load
from shakedown.probe.mounts import Mount, mount_of

# `full` and `broken` are the disk's faults, `missing` may be a mistake in the site file, and an
# `unsuitable` folder would give no true figure.
State = Literal["ready", "full", "broken", "missing", "unsuitable"]
_MOST_OF_FREE = 0.5
_FULL, _NEARLY_FULL = 0.02, 0.1  # the share that is free
_TRIAL, _TRIAL_BYTES = "trial", 65536
_STATES: dict[int | None, State] = {
    errno.ENOSPC: "full",
    **dict.fromkeys([errno.EROFS, errno.EIO, errno.EUCLEAN], "broken"),
}


@dataclass(frozen=True)
class Claim:
    state: State
    reason: str = ""
    facts: Params = field(default_factory=dict)  # for the case's `resolved`
    path: str = ""  # the launch's own folder
    load: Params = field(default_factory=dict)  # what it may put there


@dataclass(frozen=True)
class _Room:
    free_bytes: int
    free_files: float
    free_share: float  # of the bytes or the inodes, whichever is less

    @classmethod
    def of(cls, folder: Path) -> "_Room":
        found = os.statvfs(folder)
        usable = found.f_blocks - found.f_bfree + found.f_bavail  # as df counts
        # A file system that makes inodes as it needs them says that it has none.
        files = found.f_favail if found.f_files else math.inf
        share = min(found.f_bavail / (usable or 1), files / (found.f_files or 1))
        return cls(found.f_bavail * found.f_frsize, files, share)

    def __str__(self) -> str:
        files = f" and {counted(self.free_files, 'inode')}" if self.free_files < math.inf else ""
        return f"{size(self.free_bytes, binary=True)}{files} free"


class ScratchDisks:
    def __init__(self, site: StorageSettings) -> None:
        self._site = site
        self._own: OwnFolder | None = None

    def claim(self, load: Load, names: list[str], seconds: float, *, shared: bool) -> Claim:
        """Make a folder in which a launch may put the load under these names, for that long."""
        self.release()  # of a launch that was cut short
        folders = self.folders(shared=shared)
        for folder in folders:  # first, as it may be these that fill the disk
            if shared or mount_of(folder).medium == "disk":
                remove_leftovers(folder)
        refusals = []
        for folder in folders:
            claim = self._claim(folder, load, [*names, _TRIAL], seconds, shared=shared)
            if claim.state in ("ready", "full", "broken"):
                return claim
            refusals.append(claim)
        first = min(refusals, key=lambda claim: claim.state == "missing")
        return replace(first, reason="; ".join(claim.reason for claim in refusals))

    def join(self, path: str) -> bool:
        """Whether this node sees the folder that another has claimed."""
        remove_leftovers(Path(path).parent, of_any_host=False)
        return os.access(path, os.W_OK)

    def release(self) -> None:
        if own := self._own:
            self._own = None
            own.remove()

    def folders(self, *, shared: bool) -> list[Path]:
        """The one that the site names or, for a local disk, those to try in turn."""
        if named := self._site.shared if shared else self._site.local:
            # An unset variable stays in the name, and an empty one must not lead elsewhere.
            variable = re.compile(r"\$(?:(\w+)|\{(\w+)})")
            names = [variable.sub(lambda v: os.environ.get(v[1] or v[2]) or v[0], named)]
        else:
            names = [] if shared else [_slurms_folder(), os.environ.get("TMPDIR", ""), "/tmp"]
        return list(dict.fromkeys(Path(os.path.realpath(name)) for name in names if name))

    def _claim(
        self, folder: Path, load: Load, names: list[str], seconds: float, *, shared: bool
    ) -> Claim:
        mount = mount_of(folder)
        facts: Params = {"scratch_folder": str(folder)}

        def refused(state: State, why: str) -> Claim:
            self.release()
            return Claim(state, f"{folder} {why}", facts | {"scratch_state": state})

        if not os.path.isdir(folder):  # noqa: PTH112 (Path's raises if it may not look)
            return refused("missing", "is not a folder")
        facts |= {"file_system": mount.file_system, "mount_point": mount.point}
        facts |= {"block_device": mount.device} if mount.device else {}
        if mount.medium == "remote" and not shared:
            return refused("unsuitable", f"is on {mount.file_system}, and not on a local disk")
        try:
            room = _Room.of(folder)
            fitting = load.within(_MOST_OF_FREE * room.free_bytes, _MOST_OF_FREE * room.free_files)
            # A shared file system of petabytes has room for a test when it is nearly full.
            if room.free_share < (_NEARLY_FULL if fitting != load else 0 if shared else _FULL):
                facts |= {"free_bytes": room.free_bytes}
                return refused("full", f"is full, with {room}")
            if mount.medium == "memory":
                return refused("unsuitable", f"is in memory ({mount.file_system}), not on a disk")
            if not fitting:
                return refused("unsuitable", f"has {room}, and {load} would take over half of that")
            self._own = OwnFolder(folder, names, seconds)
            if why := _why_cached(self._own.path / _TRIAL, mount):
                return refused("unsuitable", f"{why}, so a figure would be the cache's")
        except OSError as error:
            state = _STATES.get(error.errno, "missing")
            return refused(state, f"cannot be written to: {error.strerror}")
        return Claim("ready", "", facts, str(self._own.path), fitting.params)


def _slurms_folder() -> str:
    """TmpFS, unless it is Slurm's default: then $TMPDIR may know better."""
    shown = "SLURM_JOB_ID" in os.environ and output_if_any(["scontrol", "show", "config"])
    found = re.search(r"^TmpFS *= *(/.*?) *$", shown or "", re.MULTILINE)
    node = os.environ.get("SLURMD_NODENAME", "")
    return found[1].replace("%n", node) if found and found[1] != "/tmp" else ""


def _why_cached(trial: Path, mount: Mount) -> str | None:
    """How O_DIRECT fails here. Some file systems accept it, and use the cache all the same."""
    if mount.is_cached:
        return f"is cached by {mount.device or mount.file_system} in spite of O_DIRECT"
    try:
        descriptor = os.open(trial, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_DIRECT, 0o600)
        with os.fdopen(descriptor, "r+b", 0) as file, mmap.mmap(-1, _TRIAL_BYTES) as aligned:
            aligned.write(os.urandom(_TRIAL_BYTES))
            file.write(aligned)
            before = resource.getrusage(resource.RUSAGE_THREAD).ru_inblock
            os.preadv(descriptor, [aligned], 0)
            was_read = resource.getrusage(resource.RUSAGE_THREAD).ru_inblock > before
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return "refuses O_DIRECT"
    trial.unlink()
    return None if was_read or mount.medium == "remote" else "answers O_DIRECT from memory"
