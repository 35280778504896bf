"""Which folder a launch gets on a node, and what is removed from it."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from shakedown.config.storage import StorageSettings
from shakedown.core.paths import PROJECT
from shakedown.measure import scratch_disks, scratch_files
from shakedown.measure.scratch_disks import ScratchDisks
from shakedown.measure.scratch_files import OwnFolder, remove_leftovers
from shakedown.plan.scratch import Load
from shakedown.probe.mounts import Mount, mount_of

GIB = 2**30
MOUNTS = """\
1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 0:2 / /scratch rw - xfs /dev/md0 rw
3 1 0:3 / /scratch rw shared:1 - tmpfs tmpfs rw
4 1 0:4 / /our\\040data rw - nfs4 filer:/export rw
5 1 0:5 / /raid rw - xfs /dev/md1 rw
6 1 0:6 / /zram rw - ext4 /dev/zram0 rw
7 1 0:7 / /ceph rw - xfs /dev/rbd0 rw
8 1 0:8 / /image rw - ext4 /dev/loop3 rw
"""
KILLED = """
import os, pathlib, sys
from shakedown.measure.scratch_files import OwnFolder
own = OwnFolder(pathlib.Path(sys.argv[1]), ["data*"], 3600)
(own.path / "data").mkdir()
(own.path / "data/0").write_text("ours")
os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("/raid/job", Mount("/raid", "xfs", "/dev/md1", "disk")),
        ("/raider", Mount("/", "ext4", "/dev/sda1", "disk")),
        ("/scratch", Mount("/scratch", "tmpfs", None, "memory")),
        ("/our data/x", Mount("/our data", "nfs4", None, "remote")),
        ("/zram", Mount("/zram", "ext4", "/dev/zram0", "memory")),
        ("/ceph", Mount("/ceph", "xfs", "/dev/rbd0", "remote")),
        ("/image", Mount("/image", "ext4", "/dev/loop3", "disk", is_cached=True)),
    ],
)
def test_a_folders_mount(tmp_path, folder, expected):
    for name, text in {"proc/self/mountinfo": MOUNTS, "sys/block/loop3/loop/dio": "0\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert mount_of(Path(folder), tmp_path) == expected


@pytest.fixture
def disk(monkeypatch):
    """Every folder is on a made-up disk, unless its name says otherwise."""
    room = SimpleNamespace(
        f_frsize=GIB, f_blocks=1000, f_bfree=500, f_bavail=500, f_files=10**6, f_favail=10**6
    )
    kinds = {"ram": ("tmpfs", None, "memory"), "nfs": ("nfs", None, "remote")}

    def mount(folder):
        return Mount("/raid", *kinds.get(folder.name, ("xfs", "/dev/md0", "disk")))

    reads = iter(range(10**6))
    monkeypatch.setattr(scratch_disks, "mount_of", mount)
    monkeypatch.setattr(os, "statvfs", lambda _: room)
    monkeypatch.setattr(os, "O_DIRECT", 0)
    usage = lambda _: SimpleNamespace(ru_inblock=next(reads))  # noqa: E731
    monkeypatch.setattr(scratch_disks.resource, "getrusage", usage)
    return room


def claim(folder, load=Load(8 * GIB, 16, 1, "volume"), shared=False):  # noqa: B008
    disks = ScratchDisks(StorageSettings(**{"shared" if shared else "local": str(folder)}))
    found = disks.claim(load, ["data"], 60, shared=shared)
    assert Path(found.path).parent == folder if found.state == "ready" else not found.path
    disks.release()
    assert not folder.exists() or not list(folder.iterdir())
    return found


@pytest.mark.parametrize(
    ("room", "state", "gibibytes"),
    [
        ({}, "ready", 8),
        ({"f_bfree": 30, "f_bavail": 30}, "ready", 8),
        ({"f_bfree": 19, "f_bavail": 19}, "full", None),
        ({"f_bfree": 50, "f_bavail": 0}, "full", None),
        ({"f_favail": 0}, "full", None),
        ({"f_files": 0, "f_favail": 0}, "ready", 8),
        ({"f_blocks": 200, "f_bfree": 15, "f_bavail": 15}, "full", None),
        ({"f_blocks": 20, "f_bfree": 5, "f_bavail": 5}, "ready", 2),
    ],
)
def test_a_launch_takes_at_most_half_of_the_room(tmp_path, disk, room, state, gibibytes):
    vars(disk).update(room)
    found = claim(tmp_path)
    assert (found.state, found.load.get("volume")) == (state, gibibytes and gibibytes * GIB)
    assert (found.facts["file_system"], found.facts["block_device"]) == ("xfs", "/dev/md0")


def test_a_given_volume_is_not_shrunk(tmp_path, disk):
    found = claim(tmp_path, Load(100 * GIB, 8, nodes=4), shared=True)
    assert found.state == "unsuitable"
    assert "400 GiB in 32 files would take over half" in found.reason


@pytest.mark.parametrize(
    ("name", "shared", "state"),
    [
        ("ram", False, "unsuitable"),
        ("ram", True, "unsuitable"),
        ("nfs", False, "unsuitable"),
        ("nfs", True, "ready"),
    ],
)
def test_memory_and_networks_pass_for_no_disk(tmp_path, disk, name, shared, state):
    (tmp_path / name).mkdir()
    assert claim(tmp_path / name, shared=shared).state == state


@pytest.mark.parametrize(("size", "chosen"), [(500, "job"), (0, None)])
def test_the_default_passes_over_a_network_but_not_over_a_full_disk(
    tmp_path, disk, monkeypatch, size, chosen
):
    for name in ("nfs", "job"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(scratch_disks, "_slurms_folder", lambda: str(tmp_path / "nfs"))
    monkeypatch.setattr(scratch_disks, "remove_leftovers", lambda _: None)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "job"))
    disk.f_bavail = size
    disks = ScratchDisks(StorageSettings())
    found = disks.claim(Load(GIB, 1), [], 60, shared=False)
    disks.release()
    assert found.facts["scratch_folder"] == str(tmp_path / "job")
    assert found.state == ("ready" if chosen else "full")


def test_an_empty_variable_leads_to_no_other_folder(tmp_path, disk, monkeypatch):
    monkeypatch.setenv("PART", "")
    assert claim(tmp_path / "$PART").state == "missing"


@pytest.mark.parametrize(
    ("number", "state"),
    [(errno.EINVAL, "unsuitable"), (errno.EIO, "broken"), (errno.ENOSPC, "full")],
)
def test_a_failed_trial_gives_no_folder(tmp_path, disk, monkeypatch, number, state):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "preadv", fail)
    assert claim(tmp_path).state == state


def test_direct_reads_that_reach_no_device_give_no_folder(tmp_path, disk, monkeypatch):
    idle = SimpleNamespace(ru_inblock=0)
    monkeypatch.setattr(scratch_disks.resource, "getrusage", lambda _: idle)
    assert "answers O_DIRECT from memory" in claim(tmp_path).reason


@pytest.fixture
def left(tmp_path):
    """The folder of a process that was killed."""
    parent = tmp_path / "a: b, [c]"
    parent.mkdir()
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, parent], cwd=PROJECT / "src", check=False
    )
    assert killed.returncode == -signal.SIGKILL
    return next(path for path in parent.iterdir() if path.is_dir())


def test_what_a_kill_left_goes_and_a_running_launchs_files_stay(left):
    running = OwnFolder(left.parent, ["data"], -1)
    (left.parent / "shakedown-storage-unlisted").mkdir()
    before = set(left.parent.iterdir())
    remove_leftovers(left.parent)
    assert before - set(left.parent.iterdir()) == {left, left.with_suffix(".list")}
    running.remove()
    assert [path.name for path in left.parent.iterdir()] == ["shakedown-storage-unlisted"]


def test_unlisted_files_and_the_targets_of_links_stay(left, tmp_path):
    (precious := tmp_path / "precious").mkdir()
    (precious / "data").write_text("theirs")
    (left / "data-link").symlink_to(precious)
    (left / "data/link").symlink_to(precious)
    (left / "notes.txt").write_text("theirs")
    (left.parent / "shakedown-storage-link").symlink_to(precious)
    (left.parent / "shakedown-storage-link.list").write_text(left.with_suffix(".list").read_text())
    (left.parent / "shakedown-storage-junk.list").write_text("junk")
    remove_leftovers(left.parent)
    assert [path.name for path in left.iterdir()] == ["notes.txt"]
    assert (precious / "data").read_text() == "theirs"


def test_another_users_leftovers_stay(left, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: left.stat().st_uid + 1)
    remove_leftovers(left.parent)
    assert (left / "data/0").exists()


def test_another_nodes_files_stay_until_their_launch_must_have_ended(left, monkeypatch):
    monkeypatch.setattr(scratch_files.socket, "gethostname", lambda: "elsewhere")
    remove_leftovers(left.parent)
    assert (left / "data/0").exists()
    later = scratch_files.time.time() + 3601
    monkeypatch.setattr(scratch_files, "time", SimpleNamespace(time=lambda: later))
    remove_leftovers(left.parent)
    assert not list(left.parent.iterdir())
