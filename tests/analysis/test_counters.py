"""Which readings are faults, whose they are, and how long they stay on a part's record."""

from dataclasses import replace

import pytest

from shakedown.analysis.components import Component
from shakedown.analysis.counter_rules import RULES
from shakedown.document.counters import words_of
from shakedown.machine import Declared, PcieLink
from shakedown.store.read import load_dataset
from shakedown.topics import counters, firmware
from shakedown.topics.base import evaluate
from shakedown.topics.symptoms import Symptom, diagnose
from support.counters import with_counters, with_rises, with_values
from support.machines import server
from support.verdicts import case, database, run

H100, BRIDGED = "NVIDIA H100 80GB HBM3", "NVIDIA A100 80GB PCIe"


def described(host="n1", name=H100, **changes):
    machine = server(host=host)
    facts = {"power_limit_w": 700, "default_power_limit_w": 700, "vbios": "96.00.74.00.01"}
    facts |= {"name": name, "pcie": PcieLink(5, 16, 5, 16)} | changes
    gpus = [replace(gpu, pci_address=f"0000:{gpu.index}b:00.0", **facts) for gpu in machine.gpus]
    return replace(machine, gpus=gpus)


def node(host="n1", name=H100, **changes):
    return with_counters(described(host, name, **changes))


def with_gpu(machine, index, **changes):
    gpus = [replace(gpu, **changes) if gpu.index == index else gpu for gpu in machine.gpus]
    return with_counters(replace(machine, gpus=gpus))


@pytest.fixture
def judged(tmp_path):
    def evaluation(*days, cases=()):
        runs = (run(day, *cases, machines=nodes) for day, nodes in enumerate(days, 1))
        (path := tmp_path / "results.sqlite").unlink(missing_ok=True)
        database(path, *runs)
        return evaluate(load_dataset(path).latest())

    return evaluation


def faults(context):
    own = context.by_topic[counters.TOPIC] + context.by_topic[firmware.TOPIC]
    symptoms = [finding for finding in own if isinstance(finding, Symptom)]
    assert all(diagnose(one, context).action and context.text(one).claim for one in symptoms)
    return [(one.kind, *c.hosts, c.kind, *c.ids) for one in symptoms for c in one.components]


def outcomes(context):
    return {(check.name, check.outcome) for check in counters.checks(context)}


def test_used_but_healthy_parts_pass_every_check(judged):
    context = judged([node(), node("n2")])
    assert faults(context) == []
    assert outcomes(context) == {(rule.check, "checked") for rule in RULES}


def test_a_run_without_readings_has_checked_none_of_them(judged):
    checked = {name for name, outcome in outcomes(judged([described()])) if outcome == "checked"}
    assert checked == {"power limit", "RDMA port state"}
    assert ("EDAC", "not readable") in outcomes(judged([described()]))


def test_a_port_counter_that_is_full_is_not_readable(judged):
    full = with_values(node(), "mlx5_0", symbol_error=65535)
    assert ("RDMA port errors", "not readable") in outcomes(judged([full]))


def test_every_rule_has_its_words():
    worded = [words_of(rule.name) for rule in RULES]
    assert all(words.evidence and words.cause and words.action for words in worded)


@pytest.mark.parametrize(
    ("plant", "part", "fine", "bad", "kind", "component"),
    [
        (with_rises, 3, {"xid_13": 4, "xid_31": 1, "xid_45": 1}, {"xid_79": 1}, "xid-79", "gpu"),
        (with_rises, 3, {"ecc_corrected": 9}, {"ecc_uncorrected": 1}, "uncorrectable-ecc", "gpu"),
        (with_rises, 3, {"ecc_corrected": 999}, {"ecc_corrected": 1000}, "corrected-ecc", "gpu"),
        (
            with_values,
            3,
            {"rows_uncorrected": 8},
            {"rows_uncorrected": 512},
            "remapped-rows",
            "gpu",
        ),
        (with_values, 3, {"retired_pages": 2}, {"retired_pages": 63}, "retired-pages", "gpu"),
        (with_values, 3, {}, {"remap_pending": 1}, "repair-pending", "gpu"),
        (with_values, 3, {}, {"remap_failed": 1}, "remapping-failed", "gpu"),
        (with_rises, 3, {}, {"lost": 1}, "gpu-lost", "gpu"),
        (with_rises, 3, {"pcie_replays": 300}, {"pcie_replays": 5000}, "pcie-replays", "gpu"),
        (with_values, 3, {}, {"loaded_pcie_generation": 4}, "slow-pcie-link", "gpu"),
        (with_values, 3, {}, {"loaded_pcie_width": 8}, "lost-pcie-lanes", "gpu"),
        (with_values, 3, {"power_limit_w": 700}, {"power_limit_w": 300}, "power-cap", "gpu"),
        (
            with_rises,
            3,
            {"nvlink_replays": 5},
            {"nvlink_replays": 900},
            "nvlink-replays",
            "gpu-links",
        ),
        (with_rises, 3, {}, {"nvlink_recoveries": 1}, "nvlink-recoveries", "gpu-links"),
        (
            with_values,
            3,
            {},
            {"nvlinks_active": 16, "nvlinks_inactive": 2},
            "inactive-nvlinks",
            "gpu-links",
        ),
        (
            with_values,
            3,
            {},
            {"nvlinks_active": 0, "nvlinks_inactive": 18},
            "inactive-nvlinks",
            "gpu-links",
        ),
        (with_rises, "mlx5_2", {"symbol_error": 2}, {"symbol_error": 40}, "port-errors", "port"),
        (with_rises, "mlx5_2", {}, {"link_downed": 1}, "link-drops", "port"),
        (
            with_rises,
            "mc0",
            {"ecc_corrected": 3},
            {"ecc_corrected": 500},
            "corrected-memory",
            "memory",
        ),
        (with_values, "mc0", {}, {"ecc_uncorrected": 1}, "uncorrectable-memory", "memory"),
    ],
)
def test_a_bad_reading_names_its_part_and_nothing_else(
    judged, plant, part, fine, bad, kind, component
):
    context = judged([plant(node(), part, **fine), plant(node("n2"), part, **bad)])
    assert faults(context) == [(kind, "n2", component, part)]


def test_a_fabric_that_is_down_is_one_fault_of_the_node(judged):
    down = with_values(with_values(node(), 0, fabric_down=1), 1, fabric_down=1)
    assert faults(judged([down])) == [("fabric-manager", "n1", "gpu-links")]


def test_a_capped_fleet_is_one_finding_unless_the_cap_is_declared(judged):
    capped = [node(f"n{number}", power_limit_w=500) for number in range(32)]
    context = judged(capped)
    [found] = context.found(counters.BadReading)
    assert len(found.components) == 256
    assert context.text(found).summary.startswith(
        "On GPUs 0–7 of 32 nodes (n0, n1, n2 and 29 more)"
    )
    for watts, count in ((500, 0), (600, 256)):
        declared = [replace(one, declared=Declared(gpu_power_limit_w=watts)) for one in capped]
        assert len(faults(judged(declared))) == count


def test_cards_with_bridges_may_leave_links_unused_if_they_do_so_alike(judged):
    machine = node(name=BRIDGED)
    for gpu in range(8):
        machine = with_values(machine, gpu, nvlinks_active=8 if gpu < 6 else 0, nvlinks_inactive=4)
    assert faults(judged([machine])) == []
    loose = with_values(machine, 1, nvlinks_active=4)
    assert faults(judged([loose])) == [("inactive-nvlinks", "n1", "gpu-links", 1)]


def test_a_board_that_lacks_links_alike_is_faulty_unless_a_guest_has_only_part_of_it(judged):
    pair = with_counters(replace(described(), gpus=described().gpus[:2]))
    for gpu in (0, 1):
        pair = with_values(pair, gpu, nvlinks_active=6, nvlinks_inactive=12)
    assert len(faults(judged([pair]))) == 2
    assert faults(judged([replace(pair, virtual=True)])) == []


def test_an_error_stays_on_the_record_until_the_part_is_replaced(judged):
    erring = with_rises(node(), 3, xid_48=1)
    context = judged([erring], [node()])
    assert faults(context) == [("xid-48", "n1", "gpu", 3)]
    assert "during run a1" in context.text(context.found(counters.BadReading)[0]).claim
    assert faults(judged([erring], [with_gpu(node(), 3, uuid="GPU-new")])) == []


def test_the_record_follows_a_card_to_another_slot_and_outlives_its_vanishing(judged):
    erring, uuids = with_rises(node(), 3, xid_79=1), [gpu.uuid for gpu in node().gpus]
    swapped = with_gpu(with_gpu(node(), 3, uuid=uuids[5]), 5, uuid=uuids[3])
    assert faults(judged([erring], [swapped])) == [("xid-79", "n1", "gpu", 5)]
    left = [gpu for gpu in node().gpus if gpu.index != 3]
    seven = replace(node(), gpus=[replace(gpu, index=at) for at, gpu in enumerate(left)])
    assert faults(judged([erring], [with_counters(seven)])) == [("xid-79", "n1", "gpu", 3)]


def test_a_state_that_was_put_right_is_no_longer_a_fault(judged):
    before = with_values(node(power_limit_w=300), 3, remap_pending=1, loaded_pcie_generation=3)
    assert faults(judged([before], [node()])) == []


def test_a_flag_is_pinned_on_the_gpu_that_was_throttled_or_else_on_the_processor(judged):
    hot = {"host": "n1", "flags": ["thermal-throttle"], "device": "gpu"}
    one, many = case(100.0, gpu=2, **hot), case(100.0, gpus=8, **hot)
    assert faults(judged([described()], cases=[one, many])) == [
        ("thermal-throttle", "n1", "gpu", 2)
    ]
    seen = with_rises(node(), 6, throttled_samples=40)
    assert faults(judged([seen], cases=[many])) == [("thermal-throttle", "n1", "gpu", 6)]
    assert faults(judged([node()], cases=[one])) == [("thermal-throttle", "n1", "cpu")]


def test_odd_firmware_is_said_and_is_a_fault_only_within_a_baseboard(judged):
    context = judged([node(), node("n2"), node("n3", vbios="96.00.99.00.01")])
    [said] = context.found(firmware.VersionDifference)
    assert (faults(context), context.text(said).data) == ([], {"fact": "VBIOS", "hosts": ["n3"]})
    assert faults(judged([with_gpu(node(name=BRIDGED), 4, vbios="92")])) == []
    mixed = judged([with_gpu(node(), 4, vbios="96.00.61.00.01")])
    assert mixed.found(firmware.MixedBaseboard)[0].components == [
        Component("a", ("n1",), "gpu", (4,))
    ]


def test_a_bios_is_held_only_against_those_of_the_same_product(judged):
    boards = [("A", "1.1"), ("A", "1.1"), ("A", "1.0"), ("B", "7")]
    nodes = [
        replace(node(f"n{number}"), product=product, bios_version=version)
        for number, (product, version) in enumerate(boards)
    ]
    [said] = [one for one in judged(nodes).statements if one.kind == "node-difference"]
    assert (said.severity, said.data) == ("notable", {"fact": "BIOS version", "hosts": ["n2"]})
