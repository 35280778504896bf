"""Accepting by the known-good limits, and those limits as a file for a tender."""

from dataclasses import replace

import pytest

from health.fabrics import Fabric
from health.fleets import Fleet
from shakedown.cli.main import main
from support import parts
from support.counters import with_rises
from support.deliveries import stored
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
