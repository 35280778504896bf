"""The file system that holds a folder, and whether that is a disk of this node."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shakedown.probe import sysfs

Medium = Literal["disk", "memory", "remote"]
_ON_DISKS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "bcachefs", "zfs", "overlay")
_IN_MEMORY = ("tmpfs", "ramfs", "rootfs", "devtmpfs", "hugetlbfs")


@dataclass(frozen=True)
class Mount:
    point: str
    file_system: str
    device: str | None  # never a server's name, which would tell the site
    medium: Medium  # whatever is not known to be this node's is remote
    is_cached: bool = False  # below the file system, where O_DIRECT does not reach


def mount_of(folder: Path, root: Path = Path("/")) -> Mount:
    """The mount that holds a folder, whose path must have no links in it."""
    point, kind, source = "/", "unknown", ""
    for line in (sysfs.text(root / "proc/self/mountinfo") or "").splitlines():
        mount, _, described = line.partition(" - ")
        own = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), mount.split(" ")[4])
        # A later mount hides an earlier one at the same point.
        if folder.is_relative_to(own) and len(own) >= len(point):
            point, (kind, source, *_) = own, described.split(" ")
    device = source if source.startswith("/dev/") else None
    name = Path(device or "").name
    medium: Medium = "disk"
    if kind in _IN_MEMORY or re.match(r"z?ram\d", name):
        medium = "memory"
    elif kind not in _ON_DISKS or re.match(r"(?:nbd|rbd|drbd)\d", name):
        medium = "remote"
    is_cached = kind == "zfs" or sysfs.text(root / "sys/block" / name / "loop/dio") == "0"
    return Mount(point, kind, device, medium, is_cached)
