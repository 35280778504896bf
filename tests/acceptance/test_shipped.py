"""The shipped criteria and a tender's, on made-up clusters; and clauses on a soak."""

from dataclasses import replace
from pathlib import Path

import pytest

from health.fabrics import Fabric
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.known_good import known_good_criteria
from shakedown.acceptance.reading import parse_criteria
from shakedown.acceptance.verdicts import judge
from shakedown.cli.main import main
from shakedown.core.paths import PROJECT
from shakedown.store.read import load_dataset
from support import parts
from support.deliveries import delivered, verdict_on
from support.soaks import Soak

FILE = PROJECT / "params/criteria/cluster.csv"


def cluster(count=4):
    fabric = Fabric(count).change(None, replace, gpu_driver="550.90.07")
    where = {"hosts": ",".join(fabric.nodes), "gpus": 8 * count}
    case = {"operation": "all_reduce", "bytes": 2**32, "nodes": count, "gpus": "all"}
    return fabric.add(parts.speed("nccl", 370, resolved=where, **case))


def missed(text, fleet, name="c.csv"):
    acceptance = judge(parse_criteria(text.encode(), Path(name)), delivered(fleet), name)
    return {one.criterion.name: one.verdict for one in acceptance.results if one.verdict != "pass"}


def shipped(fleet):
    return missed(FILE.read_text().replace("31 of 32", "3 of 4").replace(",32,", ",4,"), fleet)


def test_a_healthy_cluster_passes_the_shipped_criteria():
    assert shipped(cluster()) == {}


@pytest.mark.parametrize("buffer", ["host", "device"])
def test_one_port_at_half_speed_fails_them(buffer):
    verdicts = shipped(cluster().slow_port(0.5, "n3", 6, buffer))
    assert verdicts == {"Every port": "fail", "No fault": "fail"}


def test_a_fabric_at_half_speed_fails_them():
    assert shipped(cluster().cap(0.5, lambda *_: True))["Every port"] == "fail"


def test_a_port_that_was_left_out_is_not_measured():
    def without(row):
        return row.params.get("rail") == 6 and "n3" in row.ends

    fleet = cluster()
    rows = [row for row in fleet._healthy() if not without(row)]
    fleet._healthy = lambda: rows
    verdicts = shipped(fleet)
    assert verdicts["Every port"] == verdicts["Every port is tested"] == "not measured"


def test_links_that_are_slow_by_design_fail_no_port_and_a_bad_port_counts_once():
    clause = "benchmark: mpi, metric: bandwidth, params: {pairs: few}, min: "
    tapered = Fabric(8, leaf=4, taper=2)
    assert verdict_on(delivered(tapered), clause + "340 Gb/s")[0] == "pass"
    bad = delivered(tapered.slow_port(0.5, "n3", 6))
    verdict, why = verdict_on(bad, clause + "90% of median, min_nodes: 7 of 8")
    assert (verdict, "not n3 |" in why) == ("pass", True)


def test_a_tender_has_the_limits_that_the_delivery_will_be_held_to(capsys, tmp_path):
    ports = "{buffer: device, nodes: all, pairs: few, operation: bandwidth, bytes: 1MiB}"
    study = (PROJECT / "params/studies/acceptance.yaml").read_text()
    (tmp_path / "s.yaml").write_text(
        f"{study}  - {{layer: ports, benchmark: mpi, params: {ports}}}"
    )
    named = ["--nodes", "4", "--gpus", "8 x H100 SXM", "--ports", "8 x NDR", "--format", "csv"]
    assert main(["criteria", *named, "--study", str(tmp_path / "s.yaml")]) == 0
    tender = parse_criteria(capsys.readouterr().out.encode(), Path("tender.csv"))

    def limits(criteria):
        return {
            (one.benchmark, str(one.requirement or one.limit), *(v for [v] in kind))
            for one in criteria.clauses
            for kind in [filter(None, map(one.params.get, ("precision", "pairs", "buffer")))]
            if one.params.get("pairs") != ["all"]
        }

    later = limits(known_good_criteria(delivered(Fabric(4))))
    assert later <= limits(tender)
    assert ("mpi", "≥ 35.85 GB/s", "few", "host") in later


def test_a_tender_says_which_parts_have_no_reference(capsys):
    assert main(["criteria", "--nodes", "2", "--gpus", "4 x L40S", "--ports", "1 x XDR"]) == 0
    said = capsys.readouterr()
    assert "no reference for the L40S" in said.err
    assert "no reference for the 800G port" in said.err
    assert "Every part has a reference" in said.out


def test_a_soak_s_hours_availability_and_failures(tmp_path, monkeypatch):
    soak = Soak(tmp_path, monkeypatch, soak="2h")
    soak.attempt()
    dataset = load_dataset(soak.database)
    runs = {name: replace(run, origin="measured") for name, run in dataset.runs.items()}
    delivery = Delivery(replace(dataset, runs=runs))
    verdicts = {
        "duration, min: 2 h": "pass",
        "duration, min: 24 h": "fail",
        "availability, min: 99.5%": "pass",
        "failures, equals: none, min_nodes: 3 of 4": "pass",
    }
    found = {text: verdict_on(delivery, f"benchmark: soak, metric: {text}") for text in verdicts}
    assert {text: verdict for text, (verdict, _) in found.items()} == verdicts, found
