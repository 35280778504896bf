import csv
import io
import json
import re
from dataclasses import replace

import pytest

from conftest import SHARED
from golden.corpus import report_text
from health.fleets import Fleet
from shakedown.cli.main import main
from shakedown.core.hostlists import abbreviated, expanded
from shakedown.core.paths import PROJECT
from shakedown.model import Case, Launch, Metric, Run
from support.counters import with_values
from support.rolls import drained
from support.verdicts import database


def stored(folder, *fleets, **info):
    """Each fleet as a system of its own: a, b and so on."""
    runs = []
    for system, fleet in zip("ab", fleets, strict=False):
        dataset = fleet.dataset()
        cases = [
            Case(
                *(row.case_id, row.benchmark, row.program, row.params),
                {row.metric: Metric(row.unit, row.better, row.ceiling_kind)},
                [Launch(1, samples={row.metric: row.launch_values}, flags=row.flags)],
                host=row.host,
            )
            for row in dataset.results
        ]
        own = replace(dataset.runs["a"], id=system, system=system, **info)
        runs.append(Run(own, cases, dataset.machines["a"]))
    return database(folder / "results.sqlite", *runs)


def sick():
    fleet = Fleet(8).slow(0.5, "n2 n3 n4", None, "stream gemm")
    return fleet.change("n7", with_values, 5, remap_failed=1).leave_out(drained("n8"))


def test_the_text_counts_the_nodes_and_gives_each_fault_once(shakedown, tmp_path):
    text = shakedown("health", "--db", stored(tmp_path, sick()), status=1)
    assert text.startswith("Synthetic data")
    assert "3 of 8 nodes are fine, 4 are faulty and 1 is not shown to be healthy" in text
    assert "n2, n3 and n4: all 8 GPUs" in text
    assert "n7: GPU 5 (NVIDIA H100 80GB HBM3, serial SN-n7-5, PCI 0000:51:00.0)" in text
    assert text.count("Next step:") == 2
    assert "bad DIMM" in text.partition("Not tested:")[2]
    assert "scontrol update nodename='n[2-4,7]' state=drain" in text


def test_the_formats_for_programs(shakedown, tmp_path):
    command = "health", "--db", stored(tmp_path, sick()), "--format"
    assert shakedown(*command, "hostlist", status=1) == "n[2-4,7]\n"
    data = json.loads(shakedown(*command, "json", status=1))
    assert [fault["hosts"] for fault in data["faults"]] == [["n2"], ["n3"], ["n4"], ["n7"]]
    assert [gap["host"] for gap in data["not_tested"]] == ["n8"]
    assert {check["basis"] for check in data["checked"]} >= {"design", "reference", "peers"}
    rows = list(csv.DictReader(io.StringIO(shakedown(*command, "csv", status=1))))
    assert len(rows) == 3 * 8 + 1
    assert (rows[-1]["node"], rows[-1]["serial"]) == ("n7", "SN-n7-5")


def test_the_vendor_s_table_holds_no_formula(shakedown, tmp_path):
    fleet = Fleet(1).slow(0.5, "n1", 0)
    fleet.nodes["n1"].gpus[0] = replace(fleet.nodes["n1"].gpus[0], serial="=1+1")
    table = shakedown("health", "--db", stored(tmp_path, fleet), "--format", "csv", status=1)
    assert [row["serial"] for row in csv.DictReader(io.StringIO(table))] == ["'=1+1"]


def test_each_system_has_its_own_verdict(shakedown, tmp_path):
    db = stored(tmp_path, Fleet(2), Fleet(2).slow(0.5, "n2", 1))
    assert "2 of 2 nodes are fine" in shakedown("health", "--db", db, "--system", "a")
    assert "n2 in b: GPU 1" in shakedown("health", "--db", db, status=1)
    assert "--system" in shakedown("health", "--db", db, "--system", "c", status=2)


def test_a_disturbed_smoke_test_has_both_reasons(shakedown, tmp_path):
    db = stored(tmp_path, Fleet(1).flag("foreign-gpu-process"), size="smoke")
    said = shakedown("health", "--db", db, status=3)
    assert "the smoke size only tests the software and another process" in said


def test_smoke_sizes_show_neither_health_nor_a_slow_part(shakedown, tmp_path):
    db = stored(tmp_path, Fleet(4).slow(0.5, "n2", 1), size="smoke")
    assert "only at the smoke size" in shakedown("health", "--db", db, status=3)


def test_another_process_is_given_as_the_cause(shakedown, tmp_path):
    db = stored(tmp_path, Fleet(1, gpus=1).flag("foreign-gpu-process", gpu=0).slow(0.5, gpu=0))
    assert "another process was using the GPU" in shakedown("health", "--db", db, status=3)


def test_the_report_gives_the_verdict_and_each_fault(tmp_path):
    stored(tmp_path, sick())
    front, *sections = "\n".join(report_text(tmp_path / "results.sqlite")).split("\n## ")
    [health] = (one for one in sections if "The verdict on health is faulty" in one)
    assert "is not healthy: 3 of 8 nodes are fine" in front
    assert health.partition("\nTable")[0].count("serial SN-n7-5") == 1
    assert "bad DIMM" in health


def test_the_stored_h100_passes_its_checks(shakedown):
    db = PROJECT / "examples/h100-server/results.sqlite"
    data = json.loads(shakedown("health", "--db", db, "--format", "json"))
    assert "reference" in {check["basis"] for check in data["checked"]}


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ("n01 n02 n03 n07", "n[01-03,07]"),
        ("n9 n10 n11", "n[9-11]"),
        ("n099 n100", "n[099-100]"),
        ("n1 n02", "n[1,02]"),
        ("gpu login r1n1 r1n2 r2n1", "gpu,login,r1n[1-2],r2n1"),
    ],
)
def test_nodes_are_listed_as_slurm_lists_them(hosts, expected):
    assert abbreviated(hosts.split()) == expected
    assert sorted(expanded(expected)) == sorted(hosts.split())


def imported(shakedown, tmp_path, name):
    if not (SHARED / "cases").is_dir():
        pytest.skip("there is no collection of cases")
    shakedown("import", SHARED / "cases" / name, "--db", tmp_path / "a.sqlite")
    return "--db", tmp_path / "a.sqlite"


@pytest.mark.parametrize(
    ("name", "status", "hosts", "component"),
    [
        ("fleet-half-slow", 1, "n[09-16]", "all 8 GPUs"),
        ("fleet-zero", 1, "n05", "GPU 7"),
        ("fleet-gpu-missing", 1, "n05", "GPU"),
        ("fleet-good", 3, "", ""),
        ("healthy-100-servers", 3, "", ""),
    ],
)
def test_made_up_fleets(shakedown, tmp_path, name, status, hosts, component):
    db = imported(shakedown, tmp_path, f"made-up/{name}.csv")
    faults = json.loads(shakedown("health", *db, "--format", "json", status=status))["faults"]
    assert abbreviated(host for fault in faults for host in fault["hosts"]) == hosts
    assert all(component in fault["component"] for fault in faults)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("nccl-collapse", "collapse", "from 9.1 GB/s at 128 MiB to 0.93 GB/s at 16 GiB"),
        ("bandwidthtest-two-setups", "launches-disagree", "3.21×, between 12.2 GB/s and 3.78"),
        ("nccl-single-ranks", "lone-ranks", "each process ran alone"),
        ("p2p-direct-slower", "direct-slower", "0.45 of the speed"),
        ("nvbandwidth-directions", "direction-gap", "host to device is 33% below device to host"),
        ("gpu-burn-slowing", "stress-speed", "GPU 1 lost 6.9% of its speed as it reached 83 °C"),
    ],
)
def test_shapes_in_real_logs(shakedown, tmp_path, name, kind, words):
    db = imported(shakedown, tmp_path, f"public/{name}.log")
    found = json.loads(shakedown("findings", *db, "--format", "json"))
    assert any(one["kind"] == kind and words in one["text"] for one in found), found


def test_real_logs_of_sound_machines_raise_no_fault(tmp_path, logs):
    kinds = ("p2p", "nvbandwidth", "osu", "nccl-tests", "stream", "babelstream", "gpu-burn")
    paths = [path for kind in kinds for path in sorted((logs / kind).iterdir())]
    sound = [path for path in paths if not re.search("fail|faulty|assert", path.name)]
    assert sound
    for number, path in enumerate(sound):
        db = str(tmp_path / f"{number}.sqlite")
        main(["import", str(path), "--db", db])
        assert main(["health", "--db", db]) != 1, path


def test_a_node_whose_gpus_all_fail_has_one_fault(shakedown, tmp_path, logs):
    db = "--db", str(tmp_path / "a.sqlite")
    main(["import", str(logs / "gpu-burn/16gpu-faulty-tail.txt"), *db])
    text = shakedown("health", *db, status=1)
    assert ("all 16 GPUs" in text, text.count("Next step")) == (True, 1)
