"""Accepting by the known-good limits, and those limits as a file for a tender."""

from dataclasses import replace

import pytest

from health.fabrics import Fabric
from health.fleets import Fleet
from shakedown.acceptance.known_good import known_good_criteria
from shakedown.acceptance.reading import parse_criteria
from shakedown.acceptance.verdicts import judge
from shakedown.cli.main import main
from support import parts
from support.counters import with_rises
from support.deliveries import delivered, stored
from support.rolls import CRASH, drained, with_port, without_gpu
from support.verdicts import answer


def server(card=parts.H100, **more):
    return Fleet(1, card, **more)


def at_smoke_size(fleet):
    fleet.info["size"] = "smoke"
    return fleet


def written(capsys, path, *options):
    capsys.readouterr()
    assert main(["criteria", *options, "--format", path.suffix[1:]]) == 0
    path.write_text(capsys.readouterr().out, encoding="utf-8")
    return path


def verdicts(data):
    return {clause["name"]: clause["verdict"] for clause in data["clauses"]}


def by_default(fleet, **params):
    """The verdicts of the known-good clauses that have these filters."""
    delivery = delivered(fleet)
    results = judge(known_good_criteria(delivery), delivery, "").results
    return [one.verdict for one in results if params.items() <= one.criterion.params.items()]


FLEETS = {
    "healthy": (server, "pass", ""),
    "a healthy cluster": (lambda: Fabric(3), "pass", ""),
    "a port at half speed": (lambda: Fabric(3).slow_port(0.5, "n2", 5), "fail", "mlx5_5"),
    "all slow": (lambda: server().slow(0.6, benchmarks="gemm"), "fail", "GEMM"),
    "an Xid": (lambda: server().change("n1", with_rises, 3, xid_79=1), "fail", "Xid 79"),
    "a crash": (lambda: server().fail(CRASH, "n1", 2, "stream"), "fail", "SIGSEGV"),
    "a lost GPU": (lambda: server().change("n1", without_gpu(7)), "fail", "found 7 ×"),
    "smoke": (lambda: at_smoke_size(server()), "inconclusive", "smoke size"),
    "disturbed": (lambda: server().flag("foreign-gpu-process"), "inconclusive", "another process"),
    "no reference": (
        lambda: server(parts.L40S, nvlinks=0),
        "inconclusive",
        "no reference for the NVIDIA L40S",
    ),
    "drained": (lambda: Fleet(3).leave_out(drained("n2")), "not measured", "bad DIMM"),
    "one port in eight": (lambda: Fleet(2), "not measured", "of 16 ports"),
    "a slow port": (
        lambda: Fleet(3).change("n2", with_port(1, speed_gbit=200)),
        "fail",
        "200 Gb/s",
    ),
}


@pytest.mark.parametrize("name", FLEETS)
def test_no_criteria_and_the_written_ones_agree_with_health(name, tmp_path, capsys):
    fleet, verdict, reason = FLEETS[name]
    db = stored(tmp_path / "db", fleet())
    status, data = answer(capsys, "accept", "--db", db)
    assert data["verdict"] == verdict
    assert reason in " ".join(why for clause in data["clauses"] for why in clause["reasons"])
    assert status != 0 or answer(capsys, "health", "--db", db)[0] == 0
    for file in ("limits.yaml", "limits.csv"):
        path = written(capsys, tmp_path / file, "--db", db)
        again, its = answer(capsys, "accept", "--db", db, "--criteria", path)
        assert (again, verdicts(its)) == (status, verdicts(data))


@pytest.mark.parametrize("buffer", ["host", "device"])
@pytest.mark.parametrize("gbit", [400, 56])
@pytest.mark.parametrize(("share", "verdict"), [(0.9, "pass"), (0.53, "fail")])
def test_ports_that_are_all_at_half_speed_fail(buffer, gbit, share, verdict):
    fabric = Fabric(2).cap(gbit / 400, lambda *_: True)
    fabric.cap(share * gbit / 400, lambda *link: link[3] == buffer)
    for rail in range(8):
        fabric.change(None, with_port(rail, speed_gbit=gbit))
    assert by_default(fabric, pairs=["few"], buffer=[buffer]) == [verdict]


@pytest.mark.parametrize(
    ("count", "rate", "verdict"),
    [(2, 230, "pass"), (2, 110, "fail"), (4, 365, "pass"), (4, 190, "fail")],
)
def test_the_whole_machines_all_reduce_is_judged(count, rate, verdict):
    fleet = Fleet(count)
    where = {"hosts": ",".join(fleet.nodes), "gpus": 8 * count}
    case = {"operation": "all_reduce", "bytes": 2**32, "nodes": count, "gpus": "all"}
    fleet.add(parts.speed("nccl", rate, resolved=where, **case))
    assert by_default(fleet, nodes=["all"]) == [verdict]


@pytest.mark.parametrize(("count", "least"), [(32, 200), (128, 50)])
def test_a_tender_has_the_whole_machines_all_reduce(count, least, capsys, tmp_path):
    (study := tmp_path / "s.yaml").write_text(
        "experiments: [{benchmark: nccl, params: {nodes: all, gpus: all, bytes: 4GiB}}]"
    )
    named = ["--nodes", str(count), "--gpus", "8 x H100 SXM", "--ports", "8 x NDR"]
    path = written(capsys, tmp_path / "tender.yaml", *named, "--study", str(study))
    [clause] = (c for c in parse_criteria(path.read_bytes(), path).clauses if c.benchmark == "nccl")
    assert (clause.limit.low, clause.params["nodes"]) == (least, ["all"])


def test_the_one_precision_without_a_reference_is_named(tmp_path, capsys):
    fleet = server().add(parts.speed("gemm", 1.4e6, gpu=0, precision="int8"))
    _, data = answer(capsys, "health", "--db", stored(tmp_path / "db", fleet))
    lacking = {one["name"] for one in data["not_checked"] if one["outcome"] == "no reference"}
    assert "GPU matrix products in int8" in lacking
    assert lacking.isdisjoint(one["name"] for one in data["checked"])


def test_each_model_of_a_mixed_fleet_has_its_own_limits(tmp_path, capsys):
    fleet = Fleet(4)
    fleet.nodes |= {n: Fleet(4, parts.A100, nvlinks=12).nodes[n] for n in ("n3", "n4")}
    fleet.change(None, replace, nics=[])
    status, data = answer(capsys, "accept", "--db", stored(tmp_path / "db", fleet))
    assert status == 0, [clause["reasons"] for clause in data["clauses"]]
    triads = {c["params"]["host"][0]: c["min"] for c in data["clauses"] if c["metric"] == "triad"}
    assert triads == {"n[1-2]": 2673, "n[3-4]": 1530}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give either --db"),
        (["--gpus", "8 x H100 SXM"], "--nodes"),
        (["--nodes", "2", "--gpus", "8 x H100"], "fits H100 SXM, H100 PCIe and H100 NVL"),
        (["--nodes", "2", "--gpus", "8 x H10 SXM"], "no GPU 'H10 SXM'"),
        (["--nodes", "2", "--gpus", "8"], "8 x H100 SXM"),
        (["--nodes", "2", "--ports", "8 x fast"], "not a port's speed"),
    ],
)
def test_a_machine_that_is_not_named_well_is_refused(options, message, capsys):
    assert main(["criteria", "--study", "cluster", *options] if options else ["criteria"]) == 2
    assert message in capsys.readouterr().err
