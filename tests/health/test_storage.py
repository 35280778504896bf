"""Faults of scratch disks, of a shared file system and of a site's checks, on made-up fleets."""

import random
from dataclasses import replace

import pytest

from health.fleets import Fleet, named
from shakedown.health.explanation import Explanation
from shakedown.health.outputs import faulty_hosts
from support import parts

ON_RAID = {"scratch_folder": "/raid", "file_system": "xfs", "mount_point": "/raid"}
WRONG = "its own check failed: it read other data than it wrote"


def written(host, value=5.0, scratch="local", **facts):
    params = {"device": "cpu", "operation": "write", "scratch": scratch}
    row = parts.speed("storage", value, host, resolved=ON_RAID | facts, **params)
    return replace(row, program="fio")


def lost(row, reason, status="failed"):
    return replace(row, value=None, launch_values=[], n=0, status=status, reason=reason)


def fleet(*odd, count=8, seed=0):
    """Its disks scatter by 6%, but for these."""
    draw, made = random.Random(seed), Fleet(count)
    usual = {host: written(host, draw.gauss(5, 0.3)) for host in made.nodes}
    return made.add(
        *(usual | {(row.host if row.is_on_one_node else ""): row for row in odd}).values()
    )


def only_fault(health):
    [fault] = health.faults
    return Explanation(health).fault(fault)


@pytest.mark.parametrize("seed", range(5))
def test_the_scatter_of_sound_disks_is_no_fault(seed):
    assert fleet(seed=seed).health().verdict == "healthy"


@pytest.mark.parametrize("count", [2, 8])
def test_a_slow_disk_is_that_disks_fault(count):
    health = fleet(written("n2", 2.0), count=count).health()
    assert named(health) == ["n2 storage"]
    assert "RAID" in only_fault(health).cause


def test_a_full_folder_is_named_once_and_explains_nothing_else():
    full = lost(written("n3", scratch_state="full"), "on n3, /raid is full, with 0 B free")
    health = fleet(full).health()
    fault = only_fault(health)
    assert (fault.hosts, fault.name) == (["n3"], "its scratch disk")
    assert fault.evidence == ["The scratch folder of n3, /raid, on xfs, is full, with 0 B free."]
    assert "du -x" in fault.action
    assert not health.not_tested
    assert named(fleet(full).slow(0.5, "n3", 1, "gemm").health()) == ["n3 gpu 1", "n3 storage"]


def test_a_node_whose_disk_is_not_mounted_is_not_called_healthy():
    health = fleet(written("n3", mount_point="/", file_system="ext4")).health()
    assert (health.verdict, health.faults) == ("unknown", [])
    assert [gap.hosts for gap in Explanation(health).not_tested()] == [["n3"]]


def test_wrong_data_is_the_disks_fault():
    health = fleet(lost(written("n3"), WRONG, "invalid")).health()
    assert named(health) == ["n3 storage"]
    assert "SMART" in only_fault(health).action


def test_a_fault_of_the_shared_file_system_drains_no_node():
    row = written("n1", scratch="shared", hosts="n1,n2,n3,n4", nodes=4)
    health = fleet(lost(row, WRONG, "invalid"), count=4).health()
    assert (named(health), faulty_hosts(health)) == (["storage"], "")
    assert Explanation(health).headline() == "Faulty: 4 of 4 nodes are fine (1 fault)."


def test_failed_checks_are_named_in_their_own_words():
    def check(host, name, said=None):
        facts = {"exit_status": 1, "said": said} if said else {}
        return parts.speed("check", float(bool(said)), host, (), facts, device="cpu", check=name)

    passing = [check(host, name) for host in ("n1", "n3") for name in ("home", "clock")]
    assert Fleet(3).add(*passing).health().verdict == "healthy"
    failing = check("n2", "home", "/home is not mounted"), check("n2", "clock", "3 s off")
    health = Fleet(3).add(*passing, *failing).health()
    assert named(health) == ["n2 node"]
    assert only_fault(health).evidence == [
        "On n2, the site's check 'home' failed: “/home is not mounted”; "
        "the site's check 'clock' failed: “3 s off”."
    ]


def test_any_benchmark_that_fails_by_its_exit_status_is_a_fault():
    row = parts.speed("dcgm", 1.0, "n2", (), {"exit_status": 3}, device="cpu")
    assert named(Fleet(3).add(row).health()) == ["n2 node"]
