"""The fabric, the routes between GPUs, the choice of MPI, and the other variants."""

from dataclasses import replace

import pytest

from analysis.synthetic import NETWORK, findings, node, result
from shakedown.answers.fabric import KIND
from shakedown.config.variants import Variant
from shakedown.machine import Nic
from shakedown.model import Metric
from support.communication import assessment, profiled, said

RATE, TIME = Metric("atom-steps/s"), Metric("us", "lower")
RDMA = {"transport": "rdma:mlx5_0", "fabric": "roce"}
TCP = {"transport": "tcp:eth0", "fabric": "ethernet"}
STACKS = {
    "a": Variant(mpi="mpich", transport="tcp"),
    "b": Variant(mpi="mpich"),
    "c": Variant(mpi="openmpi"),
}


def launches(value):
    return [value * factor for factor in (1 / 1.001, 1, 1.001)]


def job(value, nodes, variant, resolved=RDMA, **params):
    params = {"nodes": nodes, "variant": variant, **params}
    return result(launches(value), params, RATE, benchmark="md", resolved=resolved)


def message(operation, size, value, **params):
    metric = TIME if operation == "latency" else NETWORK
    params = {"operation": operation, "bytes": size, "nodes": 2, **params}
    return result(launches(value), params, metric, benchmark="mpi", name=operation, resolved=RDMA)


def stacks(on_four):
    return [
        job(value if nodes == 4 else 20, nodes, name, TCP if name == "a" else RDMA)
        for name, value in on_four.items()
        for nodes in (2, 4)
    ]


def test_the_fabrics_part_is_told_from_the_mpis():
    found = assessment(stacks({"a": 10, "b": 30, "c": 33}), variants=STACKS)
    [made] = found.made_by("stacks")
    assert "3.30× as fast with Open MPI over RoCE as with MPICH over Ethernet" in made.claim
    assert "only the fabric gains 3.00×" in made.cause
    assert "from MPICH to Open MPI, gains 1.10×" in made.cause
    bars = {(bar.label, bar.series): bar.value for bar in made.exhibit.draw().bars}
    assert bars["4 nodes", "MPICH over RoCE"] == pytest.approx(3)
    answer = KIND.answer(found)
    assert answer.sentences[0] == "Use Open MPI over RoCE between the nodes."
    assert answer.sentences[2].startswith("The MPI matters less: Open MPI is up to 1.10×")


def test_no_choice_is_recommended_where_no_difference_was_shown():
    found = assessment(stacks({"b": 30, "c": 30.1}), variants=STACKS)
    assert KIND.answer(found).sentences[0].startswith("No difference was shown")
    assert not found.made_by("stacks")[0].advice


def test_at_the_smoke_size_no_stack_is_recommended():
    rows = [job(v, 2, name, TCP, size="smoke") for name, v in {"a": 10, "c": 50}.items()]
    answer = KIND.answer(assessment(rows, variants=STACKS))
    assert "smoke size" in answer.sentences[0]
    assert "2 cases ran across them, over Ethernet" in answer.sentences[1]
    assert "standard size" in answer.recommendations[0]


@pytest.mark.parametrize(("rate", "claim"), [(45, "delivers 90%"), (20, "delivers only 40%")])
def test_bandwidth_is_held_against_the_port(rate, claim):
    rows = [message("bandwidth", 2**22, rate), message("latency", 8, 2.5)]
    [made] = assessment(rows, [node()]).made_by("fabric")
    assert made.claim == f"RoCE {claim} of its port's bandwidth"
    assert "a latency of 2.5 µs" in made.evidence


def test_a_message_rate_is_quoted_in_messages_though_it_has_a_bandwidth_too():
    params = {"operation": "message_rate", "bytes": 8, "nodes": 2}
    rows = [
        result(0.04, params, benchmark="mpi", name="bandwidth"),
        result(5e6, params, Metric("messages/s"), benchmark="mpi", name="message_rate"),
    ]
    [found] = findings(rows, "result")
    assert "5 million messages/s" in found.text


def test_a_collective_that_loses_bandwidth_is_weak():
    rows = [
        result(rate, {"operation": "all_reduce", "nodes": n}, benchmark="nccl", name="busbw")
        for n, rate in {1: 400, 2: 100, 4: 90, 8: 45}.items()
    ]
    [made] = assessment(rows).made_by("fabric")
    assert made.claim == "NCCL all-reduce keeps only 45% of its bandwidth on 8 nodes"
    assert made.status == "weak"


@pytest.mark.parametrize(
    ("on", "claim"), [(4, "cuts latency 3.00×"), (12, "was not shown to speed up messages")]
)
def test_gpudirect_is_credited_only_with_a_gain(on, claim):
    rows = [
        message("latency", 8, value, buffer="device", variant=f"gpudirect-{side}")
        for side, value in {"on": on, "off": 12}.items()
    ]
    [made] = assessment(rows).made_by("gpu_routes")
    assert made.claim == f"GPUDirect RDMA {claim}"


def test_a_declared_limit_is_set_against_the_messages():
    speeds = {"gpudirect-on": 50, "gpudirect-off": 25, "low": 30}
    rows = [job(value, 4, name, device="gpu") for name, value in speeds.items()]
    rows += profiled(rows[-1], 60, {1024: 10, 8192: 10, 16384: 20, 65536: 60})
    found = assessment(rows, variants={"low": Variant(gpudirect_threshold=8192)})
    [made] = found.made_by("thresholds")
    assert "8 KiB limit on GPUDirect RDMA costs MD up to 40%" in made.claim
    assert "80% of the messages are larger than 8 KiB" in made.exhibit.caption
    assert "raise it to at least 64 KiB" in made.action
    assert found.made_by("gpu_routes")[0].claim.endswith("4 nodes 2.00× as fast as with it off")


@pytest.mark.parametrize(("handshake", "count"), [(6, 1), (0, 0)])
def test_a_step_in_latency_is_set_against_the_messages(handshake, count):
    sizes = [2**power for power in range(3, 23)]
    curve = [message("latency", n, 2 + n / 1e4 + handshake * (n > 8192)) for n in sizes]
    run = result(launches(9), {"nodes": 2, "device": "cpu"}, RATE, benchmark="md", resolved=RDMA)
    found = assessment([*curve, run, *profiled(run, 40, {64: 30, 16384: 70})])
    made = found.made_by("thresholds")
    assert len(made) == count
    assert all("70% of the messages are between 8 KiB and 32 KiB" in one.evidence for one in made)


@pytest.mark.parametrize("virtual", [True, False])
def test_a_virtual_machine_has_no_bare_metal(virtual):
    rows = [job(90, 2, "container", TCP), job(100, 2, "bare-metal")]
    [made] = assessment(rows, [replace(node(), virtual=virtual)]).made_by("variants", "stacks")
    assert made.claim == "The container costs MD up to 10% of its speed"
    assert "TCP in the container, and RDMA outside" in made.cause
    assert ("bare metal" in said(made)) != virtual


def test_single_launches_do_not_show_that_containers_are_free():
    rows = [
        result(value, {"variant": name}, benchmark=benchmark)
        for benchmark in ("one", "two")
        for name, value in {"container": 99, "bare-metal": 100}.items()
    ]
    [made] = assessment(rows).made_by("variants")
    assert (made.claim, made.status) == ("Containers were not shown to cost any speed", "neutral")


def test_another_variant_gets_its_declared_title():
    rows = [result(launches(100), {"nodes": 2}, RATE, benchmark="md"), job(125, 2, "hp", {})]
    variants = {"hp": Variant(env={"PAGES": "huge"}, title="huge pages")}
    [made] = assessment(rows, variants=variants).made_by("variants")
    assert made.claim == "Running with huge pages makes MD 25% faster"
    assert made.action == "Prefer huge pages to the default."


def test_single_launches_give_a_ratio_and_no_verdict():
    rows = [
        result(value, {"nodes": 2, "variant": name}, RATE, benchmark="md", resolved=route)
        for name, value, route in (("a", 10, TCP), ("b", 30, RDMA))
    ]
    answer = KIND.answer(assessment(rows, variants=STACKS))
    assert answer.scores[0].result == "3.00× as fast with RoCE"
    assert (answer.scores[0].status, answer.scores[0].verdict) == ("neutral", "One launch")


def test_the_gain_of_gpudirect_is_also_given_over_the_best_route_without_it():
    speeds = {"gpudirect-on": 60, "gpudirect-off": 20, "host-staged": 40, "slow": 10}
    rows = [job(v, 4, k, TCP if k == "slow" else RDMA, device="gpu") for k, v in speeds.items()]
    found = assessment(rows, variants={"slow": Variant(cuda_aware=False, transport="tcp")})
    [route], [fabric] = found.made_by("gpu_routes"), found.made_by("stacks")
    assert "1.50× as fast as with host staging, the best route without it" in route.summary
    assert fabric.claim.startswith("MD runs 4.00× as fast")
    assert fabric.scores[0].result.endswith("both with host staging")


def test_a_gap_on_one_node_is_not_put_down_to_the_network():
    rows = [job(10, 1, "a", TCP), job(12, 1, "b"), job(10, 4, "a", TCP), job(40, 4, "b")]
    [made] = assessment(rows, variants=STACKS).made_by("stacks")
    assert "the gap in MD is 1.20× on one node, where the slower run also used TCP" in made.cause


@pytest.mark.parametrize(("rate", "is_full"), [(1.2, True), (0.5, False)])
def test_a_full_ethernet_port_is_the_limit_and_not_tcp(rate, is_full):
    slow = replace(message("bandwidth", 2**22, rate, variant="a"), resolved=TCP)
    machine = replace(node(), nics=[*node().nics, Nic("eth0", "ethernet", speed_gbit=10)])
    rows = [slow, message("bandwidth", 2**22, 45, variant="b")]
    [made] = assessment(rows, [machine], variants=STACKS).made_by("fabric")
    assert ("port's 1.25 GB/s" in made.cause, "TCP" in made.cause) == (is_full, not is_full)


def test_a_choice_that_loses_in_other_work_is_not_recommended():
    speeds = {1000: {"b": 30, "c": 45}, 9000: {"b": 12, "c": 10}}
    rows = [job(v, 4, k, atoms=n) for n, own in speeds.items() for k, v in own.items()]
    answer = KIND.answer(assessment(rows, variants=STACKS))
    assert answer.sentences[0] == "No one choice is the fastest for all work."
    assert "1.20× as fast with MPICH as with Open MPI" in answer.sentences[1]
    assert answer.recommendations == ["Time each application with Open MPI and with MPICH."]


def test_a_gap_that_single_launches_cannot_show_is_not_called_none():
    rows = [
        result(value, {"nodes": 2, "variant": name}, RATE, benchmark="md", resolved=RDMA)
        for name, value in {"b": 100, "c": 108}.items()
    ]
    [sentence] = KIND.answer(assessment(rows, variants=STACKS)).sentences
    assert "none is ruled out: Open MPI led by up to 8" in sentence


def test_a_choice_on_one_node_is_not_made_for_several():
    answer = KIND.answer(assessment([job(10, 1, "b"), job(15, 1, "c")], variants=STACKS))
    assert answer.sentences[0] == "Use Open MPI within a node."


def test_ports_of_unlike_rates_are_not_ranked_without_saying_so():
    machine = replace(node(), nics=[*node().nics, Nic("eth0", "ethernet", speed_gbit=10)])
    answer = KIND.answer(assessment(stacks({"a": 10, "b": 24}), [machine], variants=STACKS))
    assert answer.caveat.endswith("RoCE has 400 Gbit/s and Ethernet 10")
    assert "at most 2 nodes: on 4 it reaches only 60%" in answer.recommendations[-1]


def test_an_imported_variant_that_names_its_fabric_is_taken_at_its_word():
    rows = [job(30, 4, "InfiniBand", {}), job(10, 4, "ethernet", {})]
    assert KIND.answer(assessment(rows)).sentences[0] == "Use InfiniBand between the nodes."


def test_gpudirect_that_loses_is_said_to():
    speeds = {"gpudirect-on": (20, 12), "gpudirect-off": (40, 4)}
    rows = [job(rate, 4, name, device="gpu") for name, (rate, _) in speeds.items()]
    rows += [message("latency", 8, us, buffer="device", variant=k) for k, (_, us) in speeds.items()]
    messages, application = assessment(rows).made_by("gpu_routes")
    assert messages.claim == "GPUDirect RDMA raises latency 3.00×"
    assert application.claim == "GPUDirect RDMA slows MD by 50% on 4 nodes"
    assert application.advice.endswith("with GPUDirect RDMA off.")
