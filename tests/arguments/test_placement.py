"""Transfers, binding and the links within a node."""

import itertools
from dataclasses import replace

import pytest

from analysis.synthetic import PEER, TRANSFER, findings, node, result
from shakedown.config.report_options import DeclaredLinks
from shakedown.model import Metric
from support.arguing import argued, bars_of, dataset_of
from support.documents import assessed, composed

GIB = 2**30


def copy(value, direction="h2d", memory="pinned", flags=(), system="a", **params):
    params = {"direction": direction, "memory": memory, "bytes": GIB} | params
    fields = {"benchmark": "transfer", "name": "bandwidth", "system": system}
    return result(value, params, TRANSFER, flags=list(flags), **fields)


def link(value, source, destination, system="a", **fields):
    params = {"direction": "uni", "src": source, "dst": destination}
    return result(value, params, PEER, benchmark="p2p", name="bandwidth", system=system, **fields)


def matrix(rate, gpus=range(4), **fields):
    return [link(rate(*ends), *ends, **fields) for ends in itertools.permutations(gpus, 2)]


def behind_switches():
    """Four GPUs in pairs, with no NVLink."""
    paths = {
        f"GPU{one}": {
            f"GPU{o}": "PIX" if o // 2 == one // 2 else "PHB" for o in {0, 1, 2, 3} - {one}
        }
        for one in range(4)
    }
    return replace(node(gpus=4), links=paths)


def test_transfers_quote_the_slower_direction_and_pageable_memory_is_no_fault():
    rows = [copy(55, gpu=0), copy(52, "d2h", gpu=0), copy(11, memory="pageable", gpu=0)]
    [argument] = argued("transfers", rows, a=node(gpus=1))
    # Gen5 x16 carries 16 × 32 × 128/130 / 8 = 63.0 GB/s.
    assert argument.claim == "Host transfers reach 83% of the link"
    assert argument.status == "good"
    assert "5.0× as fast as pageable" in argument.advice.replace("5.00", "5.0")


def test_the_worst_system_does_not_hide_that_another_is_slow_too():
    rows = [copy(14, gpu=0), copy(16, gpu=0, system="b"), copy(54, gpu=0, system="c")]
    [argument] = argued("transfers", rows, a=node(gpus=1), b=node(gpus=1), c=node(gpus=1))
    assert argument.scores[0].measure == "Host–GPU transfers on a (weak on b too)"
    assert argument.evidence.endswith("Transfers fall short on b too.")


def test_a_slow_gpu_is_not_hidden_by_the_median():
    rows = [copy(14 if gpu == 3 else 54, gpu=gpu) for gpu in range(4)]
    [argument] = argued("transfers", rows, a=node(gpus=4))
    assert argument.status == "weak"
    assert "slowest GPU manages 14" in argument.summary


@pytest.mark.parametrize(
    ("machine", "cause"),
    [(behind_switches(), "2 links to the host in all, and together they fill 87%"), (None, None)],
)
def test_gpus_copying_at_once_are_explained_only_by_a_topology(machine, cause):
    rows = [copy(55, copies=1), copy(110, copies=4)]
    [argument] = argued("transfers", rows, **({"a": machine} if machine else {}))
    assert "With 4 GPUs copying at once, each keeps 50%" in argument.claim
    assert cause in argument.cause if cause else argument.cause is None


@pytest.mark.parametrize(("size", "flags"), [("smoke", ()), (None, ["foreign-gpu-process"])])
def test_a_spoilt_speed_is_not_quoted(size, flags):
    [argument] = argued("transfers", [copy(37, gpu=0, flags=flags)], size, a=node(gpus=1))
    assert (argument.status, argument.scores, argument.summary) == ("unknown", [], "")
    assert "37" not in argument.evidence


def placed(is_near):
    return [
        copy(50 if is_near(core, gpu) else 30, core=core, gpu=gpu)
        for core, gpu in itertools.product((0, 4, 8, 12), range(4))
    ]


def test_binding_names_the_numa_nodes_where_the_topology_agrees():
    rows = placed(lambda core, gpu: core // 8 == gpu // 2)
    [argument] = argued("affinity", rows, a=node(gpus=4))
    assert "up to 40%" in argument.claim
    assert "Cores 0–7 are near GPUs 0 and 1" in argument.evidence
    assert "“numactl -N 1 -m 1” for GPUs 2 and 3" in argument.action
    assert sorted(bars_of(argument).values()) == [30, 50]
    assert argument.status == "neutral"


def test_transfers_say_that_their_range_leaves_out_the_far_cores():
    rows = placed(lambda core, gpu: core // 8 == gpu // 2)
    assert "from its best core, moves 50" in argued("transfers", rows)[0].evidence
    assert "best core" not in argued("transfers", [copy(50, core=0, gpu=0)])[0].evidence


def test_each_system_is_given_its_own_binding():
    rows = placed(lambda core, gpu: core // 8 == gpu // 2)
    rows += [
        result(
            row.value,
            row.params | {"gpu": 3 - row.params["gpu"]},
            TRANSFER,
            benchmark="transfer",
            name="bandwidth",
            system="b",
        )
        for row in rows
    ]
    [argument] = argued("affinity", rows)
    assert "“taskset -c 0,4” for GPUs 0 and 1" in argument.action
    assert "“taskset -c 0,4” for GPUs 2 and 3" in argument.action


def test_page_1_on_placement_sets_two_systems_against_each_other():
    rows = placed(lambda core, gpu: core // 8 == gpu // 2)
    params, fields = {"device": "gpu", "gpus": 1, "atoms": 10**6}, {"benchmark": "gromacs"}
    rows += [
        result(rate, params, Metric("ns/day", "higher"), name="rate", system=system, **fields)
        for system, rate in (("a", 20), ("b", 30))
    ]
    front = composed(dataset_of(rows, a=node(gpus=4), b=node(gpus=4)), answer="placement").front
    assert "b is 1.50× as fast as a" in front.answer[1]
    assert "b: 1.50× that of a" in [row[1] for row in front.scorecard.body]


def test_a_topology_that_disagrees_is_no_cause_and_no_guide():
    rows = placed(lambda core, gpu: core // 8 != gpu // 2)
    [argument] = argued("affinity", rows, a=node(gpus=4))
    assert argument.cause is None
    assert "“taskset -c 8,12” for GPUs 0 and 1" in argument.action


def test_cores_that_are_alike_need_no_binding():
    [argument] = argued("affinity", placed(lambda *_: True))
    assert "little difference" in argument.claim
    assert not argument.advice


def test_one_socket_cannot_be_placed():
    whole = node(gpus=1)
    cpu = replace(whole.cpu, cores=whole.cpu.cores[:8])
    dataset = dataset_of([copy(55, gpu=0)], a=replace(whole, cpu=cpu, numa=whole.numa[:1]))
    first, *_ = composed(dataset, answer="placement").front.answer
    assert "does not matter" in first
    guest = replace(whole, cpu=cpu, numa=whole.numa[:1], virtual=True)
    answer = composed(dataset_of([copy(55, gpu=0)], a=guest), answer="placement").front.answer
    assert "could not be tested" in answer[0]  # its host may have several
    dataset = dataset_of([copy(55, gpu=0)], a=whole)
    assert "was not measured" in composed(dataset, answer="placement").front.answer[0]


def test_tiers_are_explained_by_paths_that_match_them():
    rows = matrix(lambda one, other: 48 if one // 2 == other // 2 else 32)
    [argument] = argued("gpu_links", rows, a=behind_switches())
    assert "two tiers, 1.5" in argument.claim
    assert "fastest pairs by one PCIe switch and the slowest by a host bridge" in argument.cause
    assert "0–1 and 2–3" in argument.advice
    crossed = matrix(lambda one, other: 48 if one % 2 == other % 2 else 32)
    assert argued("gpu_links", crossed, a=behind_switches())[0].cause is None


def test_declared_links_explain_only_if_they_add_up():
    rows = matrix(lambda one, other: 85 if one + other == 3 else 28)

    def made(links):
        options = {"gpu_links": {"a": DeclaredLinks(links, 30)}}
        return assessed(dataset_of(rows), **options).made_by("gpu_links")[0]

    assert "the fastest pairs get 3, and the others 1" in made(5).cause
    assert made(5).scores[0].of_peak == "94%"  # 85 + 2 × 28 of 150
    assert made(6).cause is None


def test_a_system_with_unmeasured_gpus_is_not_ranked_by_its_slowest_link():
    rows = matrix(lambda *_: 90) + matrix(lambda *_: 9, gpus=(2, 3, 4), system="b")
    whole, partial = argued("gpu_links", rows)
    assert "GPUs 0 and 1 not measured" in partial.scores[0].result
    assert "slower" not in whole.summary + partial.summary
    assert findings(rows, "slowest-link") == []


def test_many_systems_make_one_argument_with_the_worst_in_it():
    rows = [row for at in range(14) for row in matrix(lambda *_, at=at: 20 + at, system=f"s{at}")]
    [argument] = argued("gpu_links", rows)
    assert "s0" in argument.summary
    assert len(bars := bars_of(argument)) == 12
    assert (min(bars.values()), max(bars.values())) == (20, 33)


def test_a_collective_is_explained_by_the_links_that_it_matches():
    def collective(value, operation):
        params = {"operation": operation, "gpus": 4, "nodes": 1, "bytes": GIB}
        return result(value, params, Metric("GB/s", ceiling="bus"), benchmark="nccl", name="busbw")

    rows = [collective(30, "all_reduce"), collective(21, "alltoall")]
    [argument] = argued("node_collectives", rows + matrix(lambda *_: 32))
    assert argument.claim.startswith("All-reduce among 4 GPUs reaches 30")
    assert "copies at 32" in argument.cause
    assert "50 ms" in argument.action  # 2 × 3/4 of a gigabyte at 30 GB/s
    assert argued("node_collectives", rows + matrix(lambda *_: 320))[0].cause is None


def test_page_1_has_the_rate_with_pageable_memory():
    rows = [copy(55, gpu=0), copy(11, memory="pageable", gpu=0)]
    rows += [copy(52, "d2h", gpu=0), copy(20, "d2h", "pageable", gpu=0)]
    [argument] = argued("transfers", rows, a=node(gpus=1))
    assert argument.summary.endswith("with pageable memory it falls to 11 GB/s.")
    assert argument.scores[-1].result == "11 GB/s"
    assert "11 GB/s from host to device and 20 GB/s from device" in argument.evidence


def test_one_way_of_copying_is_drawn_over_its_sizes():
    rows = [copy(rate, gpu=0, bytes=size) for size, rate in ((4096, 2), (2**20, 40), (GIB, 55))]
    [argument] = argued("transfers", rows, a=node(gpus=1))
    [line] = argument.exhibit.draw().lines
    assert [round(point.y) for point in line.points] == [2, 40, 55]
    assert "4 KiB get as little as 2 GB/s" in argument.exhibit.caption


def test_nothing_is_claimed_of_the_pairs_that_were_not_measured():
    rows = matrix(lambda one, other: 6 if one // 2 == other // 2 else 5, range(4, 8))
    [argument] = argued("gpu_links", rows)
    assert argument.exhibit.caption.startswith("No measured pair is slower than 5 GB/s")
    assert "the fastest 4–5 and 6–7" in argument.scores[0].result


def test_a_heading_on_large_copies_says_so_where_smaller_ones_are_faster():
    rows = [copy(rate, gpu=0, bytes=size) for size, rate in ((4096, 2), (2**20, 50), (GIB, 42))]
    [argument] = argued("transfers", rows, a=replace(node(gpus=1), virtual=True))
    assert argument.claim == "Large host transfers reach only 67% of the link"
