"""Tests of ports on made-up DGXs: from the plan to each rank's port, and the links that result."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from shakedown.build.program import Program
from shakedown.machine.fabric import PORT_VARIABLES
from shakedown.measure.assignments import assign, communication_of, on_nodes
from shakedown.measure.case_assembly import _pair_cases
from shakedown.measure.processes import ProcessResult
from shakedown.measure.rank_script import Invocation
from shakedown.measure.validation import Expectation, judge
from shakedown.model import BuildInfo, Case, Launch
from shakedown.plan.compute_ports import with_compute_ports
from shakedown.plan.pairing import RESTING, paired
from shakedown.plan.placement import place
from shakedown.plan.planner import make_plan
from support.dgx import COMPUTE, Dgx
from support.machines import LOCAL, experiment, partition, plan_of, server, setup_of
from support.made_up_site import MadeUpSite

BANDWIDTH = "nodes: all, operation: bandwidth, bytes: 1MiB, buffer: device"


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    for name in (*PORT_VARIABLES, "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    node = Dgx(tmp_path / "dgx").probe(monkeypatch)
    return [replace(node, host=f"n{number}") for number in range(3)]


def with_nics(node, change):
    return replace(node, nics=[own for nic in node.nics if (own := change(nic))])


def launches(folder, nodes, params, site=None):
    """Each group's assignment and, if it can start, its slots and their variables."""
    setup = setup_of(folder, experiment("mpi", f"{BANDWIDTH}, {params}"), site)
    plan, machines = (
        make_plan(setup, nodes[0], partition(len(nodes))),
        with_compute_ports(nodes, setup.site),
    )
    programs = {each.build: Program(BuildInfo("mpi", "cpu", "native")) for each in plan.groups}
    for group in plan.groups:
        [assignment] = assign([group], machines, programs, setup, plan.machine)
        if not assignment.fingerprint:
            yield SimpleNamespace(assignment=assignment)
            continue
        own = {node: place(group.layout, machines[node]) for node in assignment.nodes}
        own = paired(group.layout.pairing, own, dict.fromkeys(own, ()))
        communication = communication_of(group, machines[assignment.nodes[0]], setup)
        start = Invocation(communication.over(setup.site.env), ["mpi"], None, has_ranks=True)
        prefixes = (p for n in own for p in start.for_node(own[n], None, machines[n]))
        variables = [
            start.variables | dict(w.split("=", 1) for w in p if "=" in w) for p in prefixes
        ]
        slots, metrics = [s for each in own.values() for s in each], setup.benchmarks["mpi"].metrics
        variant, launched = setup.study.variants["default"], on_nodes(group, len(own))
        expected = Expectation(launched, metrics, slots, None, variant, communication, [])
        yield SimpleNamespace(assignment=assignment, expected=expected, variables=variables)


def ports(launch):
    return [each.get("UCX_NET_DEVICES", "").removesuffix(":1") for each in launch.variables]


def test_each_rail_has_its_port_with_the_gpu_and_cores_beside_it(tmp_path, nodes):
    site = "env: {UCX_NET_DEVICES: 'mlx5_0:1'}"
    found = list(launches(tmp_path, nodes, "device: gpu, pairs: few", site))
    assert list(map(ports, found)) == [[name] * 3 for name in COMPUTE]
    for gpu, launch in zip(nodes[0].gpus, found, strict=True):
        slot = launch.expected.slots[1]
        assert (slot.gpus, set(slot.cpus) <= set(gpu.near_cpus)) == ([gpu.uuid], True)
        assert "cuda_ipc" in launch.variables[0]["UCX_TLS"]


def test_rails_go_by_slot_whatever_a_node_calls_its_adapters(tmp_path, nodes):
    backwards = {name: f"ib{7 - rail}" for rail, name in enumerate(COMPUTE)}
    nodes[1] = with_nics(nodes[1], lambda nic: replace(nic, name=backwards.get(nic.name, nic.name)))
    found = launches(tmp_path, nodes, "device: cpu, pairs: few")
    assert [ports(launch)[:2] for launch in found] == list(map(list, backwards.items()))


@pytest.mark.parametrize(("node", "is_lost"), [(0, False), (1, False), (1, True)])
def test_a_dead_port_costs_only_its_own_links(tmp_path, nodes, node, is_lost):
    def dead(nic):
        return nic if nic.name != COMPUTE[2] else None if is_lost else replace(nic, active=False)

    nodes[node] = with_nics(nodes[node], dead)
    found = list(launches(tmp_path, nodes, "device: cpu, pairs: few"))
    assert list(map(ports, found)) == [[name] * (3 - (name == COMPUTE[2])) for name in COMPUTE]
    assert f"n{node}" not in found[2].assignment.hosts
    lone = list(launches(tmp_path, nodes[:2], "device: cpu, pairs: few"))[2].assignment
    assert (lone.status, lone.reason.endswith(f"on n{node}")) == ("failed", True)


def outcome_of(launch, transport=lambda slot: f"rdma:{slot.ports[0]}"):
    """What the harness would print, with 10 GB/s on every link."""
    slots, [case] = launch.expected.slots, launch.expected.group.cases
    pairs = [
        {"src": slot.seat, "dst": seat, "metric": "bandwidth", "samples": [10.0]}
        for slot in slots
        for seat in slot.partners
        if seat != RESTING
    ]
    check = {"what": "made up", "error": 0, "tolerance": 0}
    lines = [("case", {"params": case.arguments, "checks": [check], "pairs": pairs})]
    for slot in slots:
        rank = {name: getattr(slot, name) for name in ("host", "cpus", "threads", "gpus")}
        rank |= {"rank": slot.seat, "ranks": len(slots)}
        lines.append(("rank", rank | {"communication": {"transport": transport(slot)}}))
    printed = "".join(f"SHAKEDOWN {kind} {json.dumps(line)}\n" for kind, line in lines)
    return judge(ProcessResult(0, printed, ""), launch.expected)[0][0]


def links_of(launch, **said):
    whole = Case("", "mpi", "", {}, {}, [Launch(1)])
    record = SimpleNamespace(planned=launch.expected.slots)
    return list(_pair_cases(whole, [outcome_of(launch, **said)], [record]))


@pytest.mark.parametrize("used", ["rdma:mlx5_0", "rdma:mlx5_3+mlx5_0", "other", "shm"])
def test_a_launch_whose_port_did_not_count_the_bytes_is_invalid(tmp_path, nodes, used):
    [launch] = launches(tmp_path, nodes, "device: cpu, pairs: few, rail: 1")
    outcome = outcome_of(launch, lambda slot: used if slot.host == "n2" else "rdma:mlx5_3")
    assert outcome.status == "invalid"
    assert outcome.reason == f"on n2, the data went over {used} and not over mlx5_3"


def test_a_link_records_its_ports_and_gpus(tmp_path, nodes):
    [launch] = launches(tmp_path, nodes, "device: gpu, pairs: few, rail: 4")
    links = links_of(launch)
    assert len({link.id for link in links}) == 6
    said = {(link.resolved["src_port"], link.resolved["dst_gpu"]) for link in links}
    assert said == {(COMPUTE[4], nodes[0].gpus[4].uuid)}


def test_the_bisection_sums_each_nodes_rails(tmp_path, nodes):
    [launch] = launches(tmp_path, nodes, "device: cpu, pairs: bisection")
    assert ports(launch) == COMPUTE * 3
    assert [link.launches[0].samples for link in links_of(launch)] == [{"bandwidth": [80.0]}] * 2


def test_ethernet_is_one_rail(tmp_path):
    nodes = [server(gpus=0, ports=0, host=f"n{number}") for number in range(2)]
    [launch] = launches(tmp_path, nodes, "device: cpu, pairs: once")
    links = links_of(launch, transport=lambda slot: f"tcp:en{slot.host}")
    assert [link.resolved["src_port"] for link in links] == ["enn0", "enn1"]


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ("pairs: few, rail: 8", "there is no rail 8; the last is 7"),
        ("pairs: few, rail: 0, ranks: all", "places its own ranks"),
        ("pairs: all, rail: 0", "takes no rail"),
    ],
)
def test_what_cannot_be_meant_is_skipped_with_its_reason(tmp_path, params, reason):
    study = experiment("mpi", f"device: cpu, {BANDWIDTH}, {params}")
    [skipped] = plan_of(tmp_path, study, cluster=partition(2)).skipped
    assert reason in skipped.reason


@pytest.mark.parametrize("study", ["quick", "cluster", "acceptance"])
def test_the_studies_cover_every_rail(tmp_path, study):
    groups = plan_of(tmp_path, None, cluster=partition(5), study_file=study).groups
    found = {(g.toolchain.device, *g.layout.rails) for g in groups if g.layout.pairing}
    wanted = {("cpu", rail) for rail in range(8)}
    if study != "quick":
        wanted |= {("gpu", rail) for rail in range(8)} | {("cpu", *range(8))}
    assert found == wanted


def test_quick_says_nothing_of_links_that_the_machine_lacks(tmp_path):
    def benchmarks(gpus):
        plan = plan_of(tmp_path, None, server(gpus), LOCAL, study_file="quick")
        return {each.benchmark for each in (*plan.groups, *plan.skipped)}

    assert benchmarks(0) == benchmarks(1) == {"stream", "transfer", "gemm"}
    assert benchmarks(2) - benchmarks(1) == {"p2p", "nccl"}


def test_a_layer_of_ports_is_not_repeated_without_its_slow_node(tmp_path, monkeypatch):
    site = MadeUpSite(tmp_path / "results", [f"n{n}" for n in range(1, 7)], throttled={"n3"})
    params = f"device: cpu, {BANDWIDTH}, pairs: [few, bisection]"
    (tmp_path / "study.yaml").write_text(experiment("mpi", params, layer="ports", repeats=1))
    site.stand_in(monkeypatch).run(study=tmp_path / "study.yaml")
    assert [fault["hosts"] for fault in site.health()["faults"]] == [["n3"]]
    assert {len(launch) - 1 for launch in site.launched} == {6}
    assert sum(row.has("bisection") for row in site.latest().results) == 6
