"""The edges of the shapes that mean trouble. The planted faults have the plain cases."""

from dataclasses import replace
from itertools import permutations

import pytest

from analysis.synthetic import ARITHMETIC, findings, result
from support.parts import board, evaluated, speed, with_nvlinks


def problems(rows, nodes=(), **info):
    found = evaluated(nodes, rows, **info).statements
    return {one.kind for one in found if one.severity == "problem"}


@pytest.mark.parametrize(
    ("values", "slow"),
    [
        ([100, 50], [1]),
        ([100, 85], []),
        ([100, 101, 50], [2]),
        ([100, 50, 51, 49, 50, 50, 51, 50], [1, 2, 3, 4, 5, 6, 7]),
        ([100, 101, 99, 100, 85, 86, 84, 85], [4, 5, 6, 7]),
        ([100, 101, 99, 100, 88, 75, 60, 45, 80, 52], [4, 5, 6, 7, 8, 9]),
        ([100, 99, 70, 71, 40, 41, 40, 39], [2, 3, 4, 5, 6, 7]),
        ([100, 97, 94, 91, 88, 85, 82, 79], []),
    ],
)
def test_a_fleet_in_two_groups_of_any_sizes(values, slow):
    rows = [result(value, {"gpu": at}, ARITHMETIC) for at, value in enumerate(values)]
    assert sorted(one.data["gpu"] for one in findings(rows, "outlier")) == slow


def copies(rates, benchmark="transfer", **params):
    sizes = (2 ** (20 + 2 * step) for step in range(len(rates)))
    return [speed(benchmark, r, bytes=size, **params) for r, size in zip(rates, sizes, strict=True)]


@pytest.mark.parametrize(
    ("rows", "is_collapse"),
    [
        (copies([50, 55, 20], direction="h2d", memory="pinned"), True),
        (copies([50, 20, 55], direction="h2d", memory="pinned"), False),
        (copies([25, 20, 9], direction="h2d", memory="pageable"), False),
        (copies([5000, 2600, 2000], direction="d2d"), False),
        (copies([30, 25, 10], "mpi", device="cpu", nodes=1), False),
        (copies([30, 25, 10], "mpi", device="cpu", nodes=2), True),
    ],
)
def test_leaving_a_cache_is_no_collapse(rows, is_collapse):
    assert ("collapse" in problems(rows)) == is_collapse


def test_launches_that_disagree_never_become_their_mean():
    [row] = copies([6.81], direction="h2d", memory="pinned")
    row = replace(row, launch_values=[12.2, 3.8], n=2)
    [found] = evaluated([], [row]).statements
    assert "between 12.2 GB/s and 3.8 GB/s" in found.text
    assert "6.8" not in found.text
    assert not problems([row], size="smoke")
    assert not problems([replace(row, params=row.params | {"bytes": 4096})])


def test_slow_direct_copies_between_sockets_are_no_fault():
    rows = [
        speed("p2p", rate, src=src, dst=dst, peer_access=access)
        for src, dst in permutations(range(2), 2)
        for access, rate in (("on", 10), ("off", 22))
    ]
    node = board(gpus=2, nvlinks=0)
    assert "direct-slower" in problems(rows, [node])
    assert "direct-slower" not in problems(rows, [with_nvlinks(node, 0)])


def test_a_small_problem_may_be_slower_on_two_gpus():
    def on_two(one):
        rows = [speed("nbody", one / gpus, gpus=gpus, precision="fp32") for gpus in (1, 2)]
        return problems(rows, [board()])

    assert "negative-scaling" in on_two(45_000)
    assert "negative-scaling" not in on_two(3_000)


def test_scaling_alone_blames_no_link():
    def on_two(benchmark, **params):
        rows = [speed(benchmark, 45_000 / gpus, gpus=gpus, **params) for gpus in (1, 2)]
        found = evaluated([board()], rows).statements
        return [one for one in found if one.kind == "negative-scaling"]

    [kernel] = on_two("nbody", precision="fp32")
    assert "Scaling alone shows no cause" in kernel.text
    assert not on_two("gromacs", device="gpu")


def test_a_collective_on_one_rank_tests_nothing():
    [found] = evaluated([], copies([300], "nccl", ranks=1, operation="all_reduce")).statements
    assert (found.kind, found.severity) == ("lone-ranks", "problem")


@pytest.mark.parametrize(("slowest", "expected"), [(3.3, set()), (6, {"slow-link"})])
def test_a_link_s_latency_must_double(slowest, expected):
    latency = {"metric": "latency", "unit": "us", "better": "lower", "ceiling_kind": None}
    rows = [
        replace(speed("p2p", slowest if src + dst == 1 else 2.2, src=src, dst=dst), **latency)
        for src, dst in permutations(range(4), 2)
    ]
    assert problems(rows) == expected
