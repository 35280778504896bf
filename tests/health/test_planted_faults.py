"""The catalogue of planted faults: each must be named, on the right component, and nothing else."""

import random
from dataclasses import replace

import pytest

from health.fabrics import Fabric
from health.fleets import Fleet, named, scaled
from shakedown.health.outputs import as_data, as_text
from shakedown.machine import Declared, PcieLink
from shakedown.model import FailedTry
from support import parts
from support.counters import with_counters, with_rises, with_values
from support.parts import speed, with_gpu, with_nvlinks
from support.rolls import BUILD, CRASH, GEMM, HANG, WRONG, drained, with_port, without_gpu

ON_GPU = "stream gemm"
BETWEEN_GPUS = "p2p nccl"


def nodes(first, last):
    return " ".join(f"n{number}" for number in range(first, last + 1))


def each(first, last, part):
    return [f"{host} {part}" for host in nodes(first, last).split()]


def link(fleet, hosts, gpu, generation=5, width=16):
    """The card's link trained lower, and its transfers follow."""
    fleet.change(hosts, with_gpu, gpu, pcie=PcieLink(generation, width, 5, 16))
    fleet.change(hosts, with_counters)
    return fleet.slow(2 ** (generation - 5) * width / 16, hosts, gpu, "transfer")


def capped(fleet, hosts, gpu):
    fleet.change(hosts, with_gpu, gpu, power_limit_w=300)
    for index in range(8) if gpu is None else [gpu]:
        fleet.change(hosts, with_values, index, power_limit_w=300, default_power_limit_w=700)
    return fleet.slow(0.62, hosts, gpu, ON_GPU)


def no_nvlink(fleet, hosts):
    fleet.change(hosts, with_nvlinks, 0).change(hosts, with_counters, 0)
    return fleet.slow(0.08, hosts, benchmarks=BETWEEN_GPUS)


def unsteady(row):
    return replace(row, value=0.56 * row.value, launch_values=[row.value, 0.31 * row.value], n=2)


def sweep(rates, **params):
    """Send and receive between n1 and n2, from 16 MiB upwards."""
    hosts = {"hosts": "n1,n2"}
    for step, rate in enumerate(rates):
        size = 2 ** (24 + 2 * step)
        yield speed("nccl", rate, "n1", (), hosts, operation="sendrecv", bytes=size, **params)


def staged(fleet, host):
    pairs = ((a, b) for a in range(4) for b in range(4) if a != b)
    for src, dst in pairs:
        for access, rate in (("on", 10.0), ("off", 22.0)):
            fleet.add(speed("p2p", rate, host, src=src, dst=dst, peer_access=access))
    return fleet


def job(fleet, rate):
    """An all-reduce on all the nodes."""
    hosts, count = {"hosts": ",".join(fleet.nodes)}, len(fleet.nodes)
    params = {"operation": "all_reduce", "nodes": count, "gpus": 8 * count, "bytes": 2**33}
    return fleet.add(speed("nccl", rate, "n1", (), hosts, **params))


def retried(fleet, host, gpu):
    where = [host], f"GPU-{host}-{gpu}", "2026-01-01T00:00:00Z"
    fleet.info["failed_tries"] = [
        FailedTry("gemm", GEMM | {"gpu": gpu}, BUILD, *where, "failed", CRASH)
    ]
    return fleet


def pcie(count):
    return Fleet(count, parts.L40S, 4, 0)


def nbody(gpus, rate):
    row = speed("nbody", rate, gpus=gpus, precision="fp32")
    return replace(row, launch_values=[0.99 * rate, 1.01 * rate, rate], n=3)


def bad_gpu(fleet, host, gpu):
    """Its link has four lanes, which slows its port's messages from GPU memory too."""
    return link(fleet, host, gpu, width=4).slow_port(0.28, host, gpu, "device")


def three_in_the_fabric(count, leaf, **wiring):
    def plant():
        fleet = Fabric(count, leaf=leaf, **wiring).slow_port(0.5, "n7", 2)
        return bad_gpu(fleet.slow_switch(0.4, "leaf2"), f"n{count}", 5)

    return plant, ["n7 port mlx5_2", f"{nodes(leaf + 1, 2 * leaf)} switch leaf2", f"n{count} gpu 5"]


def between(*ends):
    return lambda src, dst, rail, _: {src, dst} == set(ends) and rail == 0


# What is planted: how, and the faults that must be named.
FAULTS = {
    # Against like devices
    "one GPU's memory 8% slow": (lambda: Fleet(4).slow(0.92, "n3", 5, "stream"), ["n3 gpu 5"]),
    "one GPU's products 20% slow": (lambda: Fleet(1).slow(0.8, "n1", 0, "gemm"), ["n1 gpu 0"]),
    "one GPU slow in everything": (lambda: Fleet(8).slow(0.5, "n2", 7), ["n2 gpu 7"]),
    "one of two GPUs": (lambda: Fleet(1, gpus=2).slow(0.5, "n1", 1), ["n1 gpu 1"]),
    "two GPUs of one node": (
        lambda: Fleet(4).slow(0.7, "n1", 2, ON_GPU).slow(0.6, "n1", 6, ON_GPU),
        ["n1 gpu 2", "n1 gpu 6"],
    ),
    "a GPU that gives 0": (lambda: Fleet(16).slow(0, "n5", 7, "gemm"), ["n5 gpu 7"]),
    "all eight GPUs of a node": (lambda: Fleet(16).slow(0.8, "n5", None, ON_GPU), ["n5 gpu"]),
    "half of a fleet": (
        lambda: Fleet(16).slow(0.5, nodes(9, 16), None, ON_GPU),
        each(9, 16, "gpu"),
    ),
    "all nodes but one, of a part with no reference": (
        lambda: pcie(6).slow(0.6, nodes(2, 6), None, ON_GPU),
        each(2, 6, "gpu"),
    ),
    "a node's memory bandwidth": (
        lambda: Fleet(8).slow(0.75, "n6", None, "stream-cpu"),
        ["n6 memory"],
    ),
    "a node's memory, of two": (
        lambda: Fleet(2).slow(0.5, "n2", None, "stream-cpu"),
        ["n2 memory"],
    ),
    "one NVLink pair": (lambda: Fleet(2).slow_pair(0.6, 2, 5, hosts="n2"), ["n2 gpu-links 2 5"]),
    "the links of one GPU": (lambda: Fleet(2).slow(0.7, "n1", 4, BETWEEN_GPUS), ["n1 gpu-links 4"]),
    "a node's network": (lambda: Fleet(8).slow(0.5, "n7", None, "mpi-cpu"), ["n7 network"]),
    "a node's network, by 14%": (
        lambda: Fleet(12).slow(0.86, "n2", None, "mpi-cpu"),
        ["n2 network"],
    ),
    "half of the nodes' networks": (
        lambda: Fleet(8).slow(0.5, nodes(5, 8), None, "mpi-cpu"),
        each(5, 8, "network"),
    ),
    "one path between nodes": (lambda: Fleet(8).slow_pair(0.4, "n2", "n6"), ["n2 n6 network"]),
    # Against known-good values, which every device misses
    "256 H100s at 33 TFLOP/s": (
        lambda: Fleet(32).slow(0.6, None, None, "gemm"),
        each(1, 32, "gpu"),
    ),
    "a lone GPU at half speed": (
        lambda: Fleet(1, gpus=1).slow(0.5, None, None, ON_GPU),
        ["n1 gpu 0"],
    ),
    "every A100's memory": (
        lambda: Fleet(2, parts.A100, 8, 12).slow(0.7, None, None, "stream"),
        each(1, 2, "gpu"),
    ),
    "a B200 board's all-reduce": (
        lambda: Fleet(1, parts.B200).slow(0.5, None, None, "nccl"),
        ["n1 gpu-links"],
    ),
    "the whole fabric at half speed": (
        lambda: Fleet(6).slow(0.4, None, None, "mpi-cpu"),
        [f"{nodes(1, 6)} network"],
    ),
    # Against the design
    "a board with no NVLink": (lambda: no_nvlink(Fleet(1), None), ["n1 gpu-links"]),
    "one board of four with no NVLink": (lambda: no_nvlink(Fleet(4), "n2"), ["n2 gpu-links"]),
    "14 of 18 NVLinks on every pair": (
        lambda: Fleet(1, nvlinks=14).slow(14 / 18, None, None, BETWEEN_GPUS),
        ["n1 gpu-links"],
    ),
    "a Gen5 card in a Gen3 slot": (lambda: link(Fleet(1, gpus=1), None, 0, 3), ["n1 gpu 0"]),
    "every slot of a node at Gen4": (lambda: link(Fleet(4), "n4", None, 4), ["n4 gpu"]),
    "a link of eight lanes": (lambda: link(Fleet(4), "n2", 1, width=8), ["n2 gpu 1"]),
    # Counters and settings
    "a card capped at 300 W": (lambda: capped(Fleet(1), "n1", 3), ["n1 gpu 3"]),
    "every card capped at 300 W": (lambda: capped(Fleet(2), None, None), each(1, 2, "gpu")),
    "uncorrectable errors": (
        lambda: Fleet(4).change("n2", with_rises, 6, ecc_uncorrected=2),
        ["n2 gpu 6"],
    ),
    "failed row remapping": (
        lambda: Fleet(4).change("n4", with_values, 0, remap_failed=1),
        ["n4 gpu 0"],
    ),
    "PCIe replays": (
        lambda: Fleet(2).change("n1", with_rises, 2, pcie_replays=90_000),
        ["n1 gpu 2"],
    ),
    "a link that slows under load": (
        lambda: (
            Fleet(2)
            .change("n2", with_values, 3, loaded_pcie_generation=3)
            .slow(0.25, "n2", 3, "transfer")
        ),
        ["n2 gpu 3"],
    ),
    "inactive NVLinks": (
        lambda: (
            Fleet(2)
            .change("n1", with_values, 5, nvlinks_active=14, nvlinks_inactive=4)
            .slow(0.78, "n1", 5, BETWEEN_GPUS)
        ),
        ["n1 gpu-links 5"],
    ),
    "a port that flaps": (
        lambda: Fleet(4).change("n3", with_rises, "mlx5_2", link_downed=3),
        ["n3 port mlx5_2"],
    ),
    "a port's errors, which slow a job": (
        lambda: (
            job(Fleet(4), 90)
            .change("n3", with_rises, "mlx5_0", symbol_error=9000)
            .slow(0.5, "n3", None, "mpi-cpu")
        ),
        ["n3 port mlx5_0"],
    ),
    "a memory module's errors": (
        lambda: Fleet(4).change("n1", with_rises, "mc0", ecc_uncorrected=1),
        ["n1 memory mc0"],
    ),
    "a GPU that overheats": (
        lambda: (
            Fleet(2)
            .change("n2", with_rises, 4, throttled_samples=40)
            .flag("thermal-throttle", "n2", 4, "gemm")
            .slow(0.7, "n2", 4, "gemm")
        ),
        ["n2 gpu 4"],
    ),
    # Roll call and failures
    "a GPU off the bus": (
        lambda: Fleet(4).change("n2", without_gpu(7)).change("n2", with_counters),
        ["n2 gpu 7"],
    ),
    "a port that is down": (
        lambda: Fleet(4).change("n4", with_port(5, active=False)),
        ["n4 port mlx5_5"],
    ),
    "a port at half rate": (
        lambda: (
            Fleet(4).change("n1", with_port(0, speed_gbit=200)).slow(0.5, "n1", None, "mpi-cpu")
        ),
        ["n1 port mlx5_0"],
    ),
    "a missing memory module": (
        lambda: (
            Fleet(4)
            .change("n3", replace, memory_bytes=2**41 - 2**36)
            .slow(0.7, "n3", None, "stream-cpu")
        ),
        ["n3 memory"],
    ),
    "a crash on one GPU": (lambda: Fleet(4).fail(CRASH, "n3", 1, "gemm"), ["n3 gpu 1"]),
    "a wrong answer": (lambda: Fleet(1).fail(WRONG, "n1", 6, "gemm"), ["n1 gpu 6"]),
    "a node whose network hangs": (
        lambda: Fleet(6).fail(HANG, "n4", None, "mpi-cpu"),
        ["n4 node"],
    ),
    "a crash that passed when resumed": (lambda: retried(Fleet(4), "n2", 3), ["n2 gpu 3"]),
    # Shapes
    "a sweep that collapses": (
        lambda: pcie(2).add(*sweep([8.7, 9.1, 9, 5.3, 2.7, 0.93], nodes=2, gpus=2)),
        ["n1 n2 network"],
    ),
    "launches that disagree": (lambda: Fleet(2).edit(unsteady, "n1", 2, "transfer"), ["n1 gpu 2"]),
    "two GPUs slower than one": (
        lambda: pcie(1).add(nbody(1, 50_000), nbody(2, 31_000)),
        ["n1 node"],
    ),
    "direct copies slower than staged": (lambda: staged(pcie(2), "n2"), ["n2 gpu-links"]),
    # Ports and switches
    "one port of 256": (lambda: Fabric(32).slow_port(0.85, "n7", 2), ["n7 port mlx5_2"]),
    "a port that only sends slowly": (
        lambda: Fabric(5).slow_port(0.5, "n5", 7, ends=slice(1)),
        ["n5 port mlx5_7"],
    ),
    "a port of three nodes": (lambda: Fabric(3).slow_port(0.5, "n2", 0), ["n2 port mlx5_0"]),
    "a port of two nodes": (lambda: Fabric(2).slow_port(0.8, "n2", 4), ["n1 n2 network"]),
    "a port that had one partner": (
        lambda: Fabric(8, pairs="once").slow_port(0.5, "n3", 4),
        ["n3 n4 network"],
    ),
    "two neighbours' ports, with no topology": (
        lambda: Fabric(16, is_known=False).slow_port(0.5, "n4 n5", 1),
        each(4, 5, "port mlx5_1"),
    ),
    "a port in an oversubscribed fabric": (
        lambda: Fabric(32, taper=2, collisions=0.3).slow_port(0.7, "n9", 3),
        ["n9 port mlx5_3"],
    ),
    "a port that is down, among tested ones": (
        lambda: Fabric(5).change("n4", with_port(5, active=False)),
        ["n4 port mlx5_5"],
    ),
    "a port at half rate, among tested ones": (
        lambda: Fabric(8).change("n1", with_port(0, speed_gbit=200)).slow_port(0.5, "n1", 0),
        ["n1 port mlx5_0"],
    ),
    "all the ports of a node": (
        lambda: Fabric(8).slow_port(0.5, "n6"),
        [" ".join(["n6 port", *(f"mlx5_{rail}" for rail in range(8))])],
    ),
    "one GPU's way to its port": (
        lambda: Fabric(8).slow_port(0.4, "n3", 6, "device"),
        ["n3 gpu 6"],
    ),
    "a node without GPUDirect": (
        lambda: Fabric(8).slow_port(0.4, "n3", None, "device"),
        ["n3 gpu"],
    ),
    "no GPUDirect anywhere": (
        lambda: Fabric(4).slow_port(0.3, nodes(1, 4), None, "device"),
        [f"{nodes(1, 4)} network"],
    ),
    "a leaf switch, which slows a job": (
        lambda: job(Fabric(32), 90).slow_switch(0.5, "leaf3"),
        [f"{nodes(17, 24)} switch leaf3"],
    ),
    "one rail's leaf switch": (
        lambda: Fabric(32, taper=2).slow_switch(0.5, "leaf1", 6),
        [f"{nodes(1, 8)} switch leaf1 6"],
    ),
    "a leaf's uplinks": (
        lambda: Fabric(32).slow_switch(0.5, "leaf2", uplinks=True),
        [f"{nodes(9, 16)} uplinks leaf2"],
    ),
    "one rail's uplinks, in an oversubscribed fabric": (
        lambda: Fabric(32, taper=2).slow_switch(0.25, "leaf4", 1, uplinks=True),
        [f"{nodes(25, 32)} uplinks leaf4 1"],
    ),
    "one rail's uplinks, of two leaves": (
        lambda: Fabric(16).slow_switch(0.5, "leaf1", 3, uplinks=True),
        [f"{nodes(1, 16)} uplinks leaf[1-2] 3"],
    ),
    "a pod's uplinks": (
        lambda: Fabric(32, leaf=4, pod=2).slow_switch(0.5, "pod2", uplinks=True),
        [f"{nodes(9, 16)} uplinks pod2"],
    ),
    "a rail on every node": (
        lambda: Fabric(8, is_known=False).slow_port(0.8, nodes(1, 8), 5),
        [f"{nodes(1, 8)} rail 5"],
    ),
    "every port at half speed": (
        lambda: Fabric(6).slow_port(0.5, nodes(1, 6)),
        [f"{nodes(1, 6)} network"],
    ),
    "one path within a switch": (
        lambda: Fabric(8).cap(0.5, between("n2", "n3")),
        ["n2 n3 network"],
    ),
    # Several at once
    "a port, a switch and a GPU in 32 nodes": three_in_the_fabric(32, 8),
    "a port, a switch and a GPU in 512 nodes": three_in_the_fabric(
        512, 32, pod=4, taper=2, collisions=0.2
    ),
    "a slow node with one failing GPU": (
        lambda: Fleet(8).slow(0.7, "n2", None, ON_GPU).change("n2", with_values, 1, remap_failed=1),
        ["n2 gpu", "n2 gpu 1"],
    ),
    "three faults in 512 nodes": (
        lambda: link(Fleet(512).slow(0.8, "n200", 0, ON_GPU), "n411", 7, width=4).slow(
            0.5, "n9", None, "mpi-cpu"
        ),
        ["n200 gpu 0", "n411 gpu 7", "n9 network"],
    ),
}


def cases(names):
    return [pytest.param(name, marks=[pytest.mark.long] * ("512 nodes" in name)) for name in names]


@pytest.mark.parametrize("name", cases(FAULTS))
def test_the_fault_is_named_and_nothing_else(name):
    plant, expected = FAULTS[name]
    health = plant().health()
    assert named(health) == sorted(expected), as_text(health, brief=True)
    data = as_data(health)
    assert data["verdict"] == "faulty"
    for fault in data["faults"]:
        assert all(fault[key] for key in ("hosts", "component", "evidence", "cause", "action"))


def declared_cap(fleet):
    return capped(fleet, None, None).change(None, replace, declared=Declared(gpu_power_limit_w=300))


def hidden_nvlink():
    return Fleet(1, gpus=1, nvlinks=0).change(None, replace, virtual=True)


def across_switches(row):
    near = {int(end[1:]) <= 4 for end in (row.params["src"], row.params["dst"])}
    return scaled(row, 0.5) if len(near) == 2 else row


NO_FAULTS = {
    "one H100 board": (lambda: Fleet(1), "healthy"),
    "a node alone on its switch": (lambda: Fabric(5, parts.H100, 8, 18, 107, leaf=4), "healthy"),
    "32 H100 nodes": (lambda: Fleet(32), "healthy"),
    "A100 nodes": (lambda: Fleet(2, parts.A100, 8, 12), "healthy"),
    "B200 nodes": (lambda: Fleet(2, parts.B200), "healthy"),
    "a virtual machine that hides NVLink": (hidden_nvlink, "healthy"),
    "an application's Xid": (lambda: Fleet(2).change("n1", with_rises, 0, xid_31=1), "healthy"),
    "a declared power cap": (lambda: declared_cap(Fleet(2)), "healthy"),
    "32 nodes whose ports were tested": (lambda: Fabric(32), "healthy"),
    "512 nodes whose flows collide": (lambda: Fabric(512, leaf=32, collisions=0.4), "healthy"),
    "4:1 oversubscription": (lambda: Fabric(33, taper=4), "healthy"),
    "oversubscription and no topology": (lambda: Fabric(17, taper=3, is_known=False), "healthy"),
    "a part with design facts alone": (lambda: pcie(2), "unknown"),
    "a drained node": (lambda: Fleet(4).leave_out(drained("n3")), "unknown"),
    "another process on a GPU": (
        lambda: Fleet(2).flag("foreign-gpu-process", "n1", 3).slow(0.4, "n1", 3),
        "unknown",
    ),
    "a program that crashes everywhere": (
        lambda: Fleet(4).fail(CRASH, None, None, "gemm"),
        "unknown",
    ),
    "a fabric that may be oversubscribed": (
        lambda: Fleet(8).edit(across_switches, benchmarks="mpi-cpu"),
        "unknown",
    ),
}


@pytest.mark.parametrize("name", cases(NO_FAULTS))
def test_what_is_no_fault_is_not_called_one(name):
    plant, verdict = NO_FAULTS[name]
    health = plant().health()
    assert (health.verdict, named(health)) == (verdict, []), as_text(health, brief=True)


def healthy_fleets(count):
    kinds = [(parts.H100, 8, 18), (parts.A100, 8, 12), (parts.B200, 8, 18), (parts.L40S, 4, 0)]
    sizes = [1, 1, 2, 3, 4, 8, 16]
    for seed in range(count):
        yield Fleet(sizes[seed % len(sizes)], *kinds[seed % len(kinds)], seed=seed)


@pytest.mark.slow
@pytest.mark.parametrize("count", [200, pytest.param(1000, marks=pytest.mark.long)])
def test_at_most_one_healthy_fleet_in_100_is_called_faulty(count):
    accused = [found for fleet in healthy_fleets(count) if (found := named(fleet.health()))]
    assert len(accused) <= count / 100, accused


def healthy_fabrics(count):
    for seed in range(count):
        draw = random.Random(seed).choice
        wiring = {"leaf": draw([2, 3, 4]), "taper": draw([1, 2]), "collisions": draw([0, 0.3])}
        size, is_known = draw([2, 3, 5, 8, 16]), draw([True, True, False])
        fleet = Fabric(size, parts.L40S, 4, 0, seed, is_known=is_known, **wiring)
        fleet.has_all_pairs = False  # whose made-up switches are not these
        yield fleet


@pytest.mark.slow
@pytest.mark.long
def test_at_most_one_healthy_fabric_in_100_is_called_faulty():
    accused = [found for fleet in healthy_fabrics(300) if (found := named(fleet.health()))]
    assert len(accused) <= 3, accused
