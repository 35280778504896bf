"""Clauses on inventory, counters, errors and coverage, and those that some nodes may miss."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from health.fleets import Fleet
from shakedown.acceptance.delivery import Delivery
from shakedown.build.compiler import unbuilt
from shakedown.model import Retest
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from support import parts
from support.counters import with_rises, with_values
from support.deliveries import delivered, run_of, stored, verdict_on
from support.rolls import CRASH, drained, member, with_port, without_gpu


def fleet(count=4):
    return Fleet(count).change(None, replace, gpu_driver="550.90.07", memory_bytes=2015 * 2**30)


def on(made_up, subject, fact, limit):
    return verdict_on(delivered(made_up), f"benchmark: {subject}, metric: {fact}, {limit}")


def unreadable(machine, part):
    readings = [replace(r, values={}) if r.name == str(part) else r for r in machine.readings]
    return replace(machine, readings=readings)


@pytest.mark.parametrize(
    ("fact", "limit", "verdict"),
    [
        ("nodes", "equals: 4", "pass"),
        ("nodes", "min: 5", "fail"),
        ("GPUs", "equals: 8 x H100 SXM", "pass"),
        ("GPUs", "min: 8, params: {model: h100}", "pass"),
        ("GPUs", "min: 8 x H100 PCIe", "fail"),
        ("GPUs", "min: 8 x H200", "fail"),
        ("GPUs", "equals: 4", "fail"),
        ("GPU model", "equals: H200 or NVIDIA H100 80GB", "pass"),
        ("GPU memory", "equals: 80 GB", "pass"),
        ("GPU memory", "min: 94 GB", "fail"),
        ("ports", "equals: 8 x NDR", "pass"),
        ("ports", "min: 8 x 800 Gb/s", "fail"),
        ("port speed", "min: 400 Gb/s", "pass"),
        ("memory", "equals: 2 TB", "pass"),
        ("memory", "min: 2304 GB", "fail"),
        ("cores", "min: 64", "pass"),
        ("CPU model", "equals: made-up cpu", "pass"),
        ("driver", "equals: 550", "pass"),
        ("driver", "equals: 55", "fail"),
        ("driver", "min: 550.54.15", "pass"),
        ("driver", "min: 550.127", "fail"),
        ("driver", "equals: same", "pass"),
        ("kernel", "min: 5.14", "not measured"),
        ("GPUs", "min: 8, params: {host: 'n[1-4,9]'}", "not measured"),
    ],
)
def test_inventory(fact, limit, verdict):
    assert on(fleet(), "inventory", fact, limit)[0] == verdict


@pytest.mark.parametrize(
    ("change", "fact", "limit", "found"),
    [
        (without_gpu(3), "GPUs", "min: 8 x H100", "7 × NVIDIA H100 80GB HBM3"),
        (with_port(2, speed_gbit=200), "ports", "min: 8 x 400G", "7 × 400 Gb/s and 1 × 200 Gb/s"),
        (with_port(2, active=False), "ports", "min: 8", "7 × 400 Gb/s"),
        (lambda n: replace(n, gpu_driver="535.1"), "driver", "equals: same", "535.1"),
        (lambda n: replace(n, memory_bytes=1952 * 2**30), "memory", "min: 2 TB", "1,952 GiB"),
    ],
)
def test_the_node_that_differs_is_named(change, fact, limit, found):
    made_up = fleet().change("n3", change)
    assert on(made_up, "inventory", fact, limit) == ("fail", f"n3: found {found}")
    assert on(made_up, "inventory", fact, f"{limit}, min_nodes: 3 of 4")[0] == "pass"


@pytest.mark.parametrize(
    ("fact", "part", "rise"),
    [
        ("Xid", 2, "xid_79"),
        ("ECC errors", 2, "ecc_corrected"),
        ("uncorrectable ECC errors", 2, "ecc_uncorrected"),
        ("NVLink errors", 2, "nvlink_replays"),
        ("throttling", 2, "throttled_samples"),
        ("link drops", "mlx5_2", "link_downed"),
        ("port errors", "mlx5_2", "symbol_error"),
        ("memory errors", "mc0", "ecc_corrected"),
    ],
)
def test_a_counter_passes_only_if_it_was_read_and_stood_still(fact, part, rise):
    assert on(fleet(2), "counters", fact, "max: 0") == ("pass", "")
    risen = fleet(2).change("n2", with_rises, part, **{rise: 3})
    verdict, why = on(risen, "counters", fact, "max: 0")
    assert (verdict, why[:9], why.endswith(str(part))) == ("fail", "n2: 3 on ", True)
    assert on(risen, "counters", fact, "max: 3")[0] == "pass"
    verdict, why = on(fleet(2).change("n2", unreadable, part), "counters", fact, "max: 0")
    assert (verdict, why[:21]) == ("not measured", "n2: it cannot be read")


def test_counters_that_say_nothing():
    stuck = fleet(2).change("n2", with_values, "mlx5_0", link_downed=255)
    assert on(stuck, "counters", "link drops", "max: 0")[0] == "not measured"
    assert on(fleet(1), "counters", "link drops", "max: 0")[0] == "not measured"
    of_a_program = fleet(2).change("n2", with_rises, 0, xid_13=1)
    assert on(of_a_program, "counters", "Xid", "max: 0")[0] == "pass"


CLAUSES = [
    ("inventory", "nodes", "min: 4"),
    ("inventory", "GPUs", "min: 8"),
    ("counters", "Xid", "max: 0"),
    ("errors", "failed launches", "max: 0"),
    ("errors", "faults", "equals: none"),
    ("coverage", "nodes", "equals: all"),
    ("coverage", "GPUs", "min: 100%"),
]


@pytest.mark.parametrize("clause", CLAUSES, ids=" ".join)
def test_the_smoke_size_passes_but_not_a_drained_node_or_synthetic_results(clause):
    smoke = fleet()
    smoke.info["size"] = "smoke"
    assert on(smoke, *clause)[0] == "pass"
    verdict, why = on(fleet().leave_out(drained("n2")), *clause)
    assert verdict == "not measured"
    assert "n2: it was found drained (bad DIMM)" in why
    text = "benchmark: {}, metric: {}, {}".format(*clause)
    assert verdict_on(Delivery(fleet().dataset()), text)[0] == "inconclusive"


def test_gpus_that_only_slurm_lists_are_untested_though_their_node_is():
    made_up = fleet(2).change(None, replace, gpus=[], readings=[])
    assert on(made_up, "coverage", "nodes", "equals: all")[0] == "pass"
    verdict, why = on(made_up, "coverage", "GPUs", "equals: all")
    assert (verdict, why.split(" | ")[-1]) == (
        "not measured",
        "n1 and n2: it shows 0, and should have 8",
    )


def test_only_the_choice_of_nodes_narrows_the_machine():
    made_up = fleet().leave_out(member("n4", "not-chosen"))
    assert on(made_up, "coverage", "nodes", "equals: all")[0] == "pass"
    made_up.info["selection"] = "--skip node:n4"
    assert on(made_up, "coverage", "nodes", "equals: all")[0] == "not measured"
    assert on(made_up, "coverage", "nodes", "min: 3 of 4")[0] == "pass"


def test_a_failed_launch_is_a_note_once_the_node_was_measured_again(tmp_path):
    crashing = fleet().fail(CRASH, "n3", 5, "stream")
    for fact in ("failed launches", "faults"):
        verdict, why = on(crashing, "errors", fact, "max: 0")
        assert (verdict, why[:3]) == ("fail", "n3:")
    stored(tmp_path / "db", crashing, fleet())
    after = Delivery(load_dataset(tmp_path / "db"))
    verdict, notes = verdict_on(after, "benchmark: errors, metric: failed launches, max: 0")
    assert verdict == "pass"
    assert "1 launch of STREAM failed on n3 in run day-1" in notes


@pytest.mark.parametrize(
    "reason",
    [
        "cannot install the 'cuda' environment",
        "cannot build stream: error: no timeout in this scope",
        unbuilt("stream", SimpleNamespace(device="gpu", runtime="host"), "it is absent").problem,
        "it exited with status 1: no licence",
    ],
)
def test_a_launch_that_its_software_stopped_neither_passes_nor_fails(reason):
    made_up = fleet().fail(reason, "n3", benchmarks="stream")
    verdict, why = on(made_up, "errors", "failed launches", "max: 0")
    assert (verdict, why[:3]) == ("inconclusive", "n3:")
    assert reason in why
    assert (
        on(made_up.fail(CRASH, "n2", 5, "gemm"), "errors", "failed launches", "max: 0")[0] == "fail"
    )


def test_what_was_counted_before_a_retest_is_a_note(tmp_path):
    dropping = fleet(2).change("n2", with_rises, "mlx5_1", link_downed=3)
    runs = run_of(dropping), run_of(fleet(2), 2, retest=Retest(["n2"]))
    store_runs(tmp_path / "db", runs)
    after = Delivery(load_dataset(tmp_path / "db"))
    assert verdict_on(after, "benchmark: counters, metric: link drops, max: 0") == (
        "pass",
        "run day-1 counted 3 on n2, before a repair or retest",
    )


def test_a_clause_on_the_whole_machine_waits_for_every_node():
    def judged(hosts, rate, left_out=None, flags=()):
        count = hosts.count("n")
        resolved = {"hosts": hosts, "gpus": 8 * count}
        made_up = fleet().add(
            parts.speed("nccl", rate, flags=flags, resolved=resolved, nodes=count, gpus="all")
        )
        made_up.info["study"] = {
            "experiments": [{"benchmark": "nccl", "params": {"nodes": ["all"]}}]
        }
        made_up.roll["n3"] = member("n3", left_out)
        speed = on(made_up, "nccl", "busbw", "min: 300 GB/s, params: {nodes: all}")
        return (
            speed[0],
            on(made_up, "coverage", "nodes", "equals: all")[0],
            "without n3" in speed[1],
        )

    assert judged("n1,n2,n3,n4", 350) == ("pass", "pass", False)
    lacking = "not measured", "not measured", True
    assert judged("n1,n2,n4", 350, "reserved") == judged("n1,n2,n4", 9, "reserved") == lacking
    assert judged("n1,n2,n4", 350, flags=["fewer-nodes"]) == lacking
    assert judged("n1,n2,n4", 350) == (
        "not measured",
        "pass",
        False,
    )  # a job on three was asked for


TRIAD = "min: 2.8 TB/s, params: {device: gpu}, min_nodes: "


@pytest.mark.parametrize(
    ("made_up", "quorum", "verdict"),
    [
        (fleet().slow(0.5, "n2"), "3 of 4", "pass"),
        (fleet().slow(0.5, "n2"), "75%", "pass"),
        (fleet().slow(0.5, "n2"), "all", "fail"),
        (fleet().slow(0.5, "n2 n3", 1), "3 of 4", "fail"),
        (fleet().slow(0.5, "n2 n3"), "2 of 3", "fail"),
        (fleet().leave_out(drained("n2")), "3 of 4", "pass"),
        (fleet().fail(CRASH, "n2"), "3 of 4", "pass"),
        (fleet().leave_out(drained("n2")).slow(0.5, "n3"), "3 of 4", "not measured"),
        (fleet().flag("foreign-gpu-process", "n2").slow(0.5, "n3"), "3 of 4", "inconclusive"),
        (fleet(), "31 of 32", "not measured"),
    ],
)
def test_so_many_nodes_must_pass(made_up, quorum, verdict):
    assert on(made_up, "stream", "triad", TRIAD + quorum)[0] == verdict


def test_a_node_s_bad_links_count_against_it_alone():
    limit = "min: 40 GB/s, min_nodes: 3 of 4"
    verdict, why = on(fleet().slow(0.5, "n2", benchmarks="mpi-cpu"), "mpi", "bandwidth", limit)
    assert (verdict, why.split(" | ")[0]) == (
        "pass",
        "it holds on 3 of 4 nodes, and must on 3; not n2",
    )
    assert on(fleet().slow(0.5, "n2 n3"), "mpi", "bandwidth", limit)[0] == "fail"


def test_a_share_of_the_median():
    limit = "min: 93%% of median, params: {device: gpu%s}"
    assert on(fleet(), "stream", "triad", limit % "")[0] == "pass"
    slow = fleet().slow(0.85, "n2")
    verdict, why = on(slow, "stream", "triad", limit % ", host: n2")
    assert verdict == "fail"
    assert "% of the median" in why
    assert on(Fleet(1, gpus=2), "stream", "triad", limit % "")[0] == "not measured"
    mixed = fleet()
    mixed.nodes["n4"] = Fleet(4, parts.A100, nvlinks=12).nodes["n4"]
    assert on(mixed, "stream", "triad", limit % "")[0] == "pass"


@pytest.mark.parametrize(
    ("name", "gib", "ordered", "verdict"),
    [
        ("Tesla V100-SXM2-16GB", 16, "V100 SXM 32GB", "fail"),
        ("Tesla V100-SXM2-32GB", 32, "V100 SXM 32GB", "pass"),
        ("NVIDIA GH200 480GB", 95, "GH200 144GB", "fail"),
        ("NVIDIA GH200 480GB", 95, "GH200 96GB", "pass"),
        ("NVIDIA H200", 140, "H200 141GB", "pass"),
    ],
)
def test_a_model_with_less_memory_than_was_ordered(name, gib, ordered, verdict):
    made_up = fleet(1)
    made_up.more = list(made_up._healthy())
    made_up._healthy = list
    made_up.change(None, parts.with_gpu, None, name=name, memory_bytes=gib * 2**30)
    assert on(made_up, "inventory", "GPUs", f"min: 8 x {ordered}")[0] == verdict
    assert on(made_up, "inventory", "GPU model", f"equals: {ordered}")[0] == verdict


@pytest.mark.parametrize(("release", "verdict"), [("9.4", "pass"), ("8.9", "fail"), ("90", "fail")])
def test_a_minor_release_is_not_taken_for_the_major(release, verdict):
    made_up = fleet(1).change(None, replace, os=f"Rocky Linux {release} (Blue Onyx)")
    assert on(made_up, "inventory", "OS", "equals: Rocky Linux 9")[0] == verdict


@pytest.mark.parametrize(
    ("benchmark", "transport", "verdict"),
    [
        ("mpi", "rdma:mlx5_0", "pass"),
        ("mpi", "tcp:eth0", "not measured"),
        ("storage", "", "not measured"),
    ],
)
def test_a_nodes_only_port_is_tested_only_by_messages_through_it(benchmark, transport, verdict):
    made_up = fleet(2).change(None, lambda node: replace(node, nics=node.nics[:1]))
    made_up.more = [row for row in made_up._healthy() if row.benchmark != "mpi"]
    made_up._healthy = list
    where = {"hosts": "n1,n2", "transport": transport}
    case = {"device": "cpu", "operation": "write" if benchmark == "storage" else "bandwidth"}
    made_up.add(parts.speed(benchmark, 5, "n1", (), where, nodes=2, **case))
    assert on(made_up, "coverage", "ports", "equals: all")[0] == verdict
