"""shakedown accept: what must pass, and above all what must not."""

import random
import shutil
from xml.etree import ElementTree

import pytest

from analysis.synthetic import ELAPSED, NETWORK, node
from shakedown.cli.main import main
from shakedown.core.paths import PROJECT
from shakedown.model import Metric
from support.verdicts import answer, around, case, database
from support.verdicts import measured as run

ERRORS = Metric("count", "lower")
CEILING = 5120 / 8 * 2619 * 2 / 1000  # of the synthetic H100's memory


def on_gpus(*values, host="n0", **fields):
    return [
        case(value, device="gpu", gpu=at, host=host, each_node=True, **fields)
        for at, value in enumerate(values)
    ]


@pytest.mark.parametrize(
    ("values", "limit", "verdict"),
    [
        (around(110), {"min": "100 GB/s"}, "pass"),
        (around(90), {"min": "100 GB/s"}, "fail"),
        (around(101, 0.02), {"min": "100 GB/s"}, "inconclusive"),
        (around(99, 0.02), {"min": "100 GB/s"}, "inconclusive"),
        ([100, 100, 100], {"min": 100, "max": 100, "unit": "GB/s"}, "pass"),
        (around(110), {"min": "90 GB/s", "max": "0.1 TB/s"}, "fail"),
        (around(110), {"min": "800 Gbit/s"}, "pass"),
        (around(105), {"min": "100 GiB/s"}, "fail"),
        ([110], {"min": "100 GB/s"}, "pass"),
        ([90], {"min": "100 GB/s"}, "fail"),
        ([101], {"min": "100 GB/s"}, "inconclusive"),
        ([101], {"min": "100 GB/s", "min_launches": 1}, "pass"),
        ([200], {"min": "100 GB/s", "min_launches": 3}, "inconclusive"),
    ],
)
def test_absolute_limits(accept_one, values, limit, verdict):
    assert accept_one([case(values)], **limit)["verdict"] == verdict


def test_lower_is_better(accept_one):
    times = [case(value, name="time", metric=ELAPSED, gpu=at) for at, value in enumerate((30, 66))]
    found = accept_one(times, metric="time", max="1 min")
    assert (found["verdict"], found["worst_device"]) == ("fail", "GPU 1")
    assert found["margin_percent"] == pytest.approx(-10, abs=0.01)
    assert "lets any poor result pass" in accept_one(times, metric="time", min="1 s")["notes"][0]


def test_one_launch_with_errors_fails_however_many_had_none(accept_one):
    clause = {"benchmark": "burn", "metric": "errors", "max": 0}
    assert accept_one([case([0], "burn", "errors", ERRORS)], **clause)["verdict"] == "pass"
    found = accept_one([case([0, 0, 3], "burn", "errors", ERRORS)], **clause)
    assert (found["verdict"], found["margin"]) == ("fail", -3)


def test_a_share_of_the_ceiling_names_the_worst_gpu(accept_one):
    measured = run(1, *on_gpus(0.9 * CEILING, 0.8 * CEILING), machines=[node(gpus=2)])
    found = accept_one([measured], min="85%")
    assert (found["verdict"], found["worst_device"]) == ("fail", "GPU 1 of n0")
    assert found["margin"] == pytest.approx(-5, abs=0.01)


def test_an_unknown_ceiling_is_not_measured(accept_one):
    found = accept_one(on_gpus(3000), min="1% of ceiling")
    assert found["verdict"] == "not measured"
    assert "ceiling is unknown" in found["reasons"][0]


def test_a_value_that_the_hardware_cannot_deliver_passes_nothing(accept_one):
    measured = run(1, *on_gpus(2 * CEILING), machines=[node(gpus=1)])
    assert accept_one([measured], min="3000 GB/s")["verdict"] == "inconclusive"


def test_a_percentage_is_absolute_for_a_metric_in_per_cent(accept_one):
    throttled = [case([12], "burn", "throttled_share", Metric("%", "lower"))]
    found = accept_one(throttled, benchmark="burn", metric="Throttled share", max="5%")
    assert (found["kind"], found["verdict"], found["margin"]) == ("absolute", "fail", -7)


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ((100, 101, 100), "pass"),
        ((100, 90, 100), "fail"),
        ((100, 97.1, 100), "inconclusive"),
        (([100], [98]), "pass"),
        (([100], [96]), "inconclusive"),
        (([100], [90]), "fail"),
        ((100,), "not measured"),
        ((100, 100, "failed"), "not measured"),
    ],
)
def test_spread_between_gpus(accept_one, values, verdict):
    assert accept_one(on_gpus(*values), max="3% spread between GPUs")["verdict"] == verdict


def test_a_spread_compares_like_with_like(accept_one):
    cases = [*on_gpus(100, 80), *on_gpus(100, 80, host="n1"), *on_gpus(5, 5, n=1000)]
    assert accept_one(cases, max="3% spread between nodes")["verdict"] == "pass"
    found = accept_one(cases, max="3% spread")
    assert (found["verdict"], found["worst_device"]) == ("fail", "GPU 1 of n0")
    assert found["checks"][0]["value"] == pytest.approx(25)


def test_servers_that_were_measured_one_by_one_are_nodes(accept_one):
    runs = [run(1, case(value, host=name), system=name) for name, value in (("x", 100), ("y", 90))]
    found = accept_one(runs, max="3% spread between nodes")
    assert (found["verdict"], found["worst_device"]) == ("fail", "y")


def test_noise_among_many_equal_gpus_is_no_failure(accept_one):
    generator = random.Random(1)
    values = ([generator.lognormvariate(5, 0.02) for _ in range(3)] for _ in range(300))
    found = accept_one(on_gpus(*values), max="1% spread")
    assert found["checks"][0]["value"] > 5
    assert found["verdict"] == "inconclusive"


@pytest.mark.parametrize("status", ["failed", "invalid", "skipped"])
def test_a_case_without_a_value_is_never_a_pass(accept_one, status):
    found = accept_one(on_gpus(200, status), min="100 GB/s")
    assert found["verdict"] == "not measured"
    assert found["reasons"] == [f"STREAM triad (GPU 1) on n0: {status}: it was {status}"]
    assert accept_one(on_gpus(50, status), min="100 GB/s")["verdict"] == "fail"


def test_excluding_the_bad_gpu_does_not_make_a_pass(accept_one, tmp_path):
    path = database(tmp_path / "own", run(1, *on_gpus(200, 50)))
    assert main(["exclude", "--db", path, "--reason", "too slow", "--params", "gpu=1"]) == 0
    found = accept_one.again(path, min="100 GB/s")
    assert found["verdict"] == "not measured"
    assert "excluded: too slow" in found["reasons"][0]


def test_a_crash_does_not_slip_through_a_filter_on_what_launches_report(accept_one):
    cases = [case(200, n=1, resolved={"transport": "rc"}), case("failed", n=2)]
    assert accept_one(cases, min="1 GB/s", params={"transport": "rc"})["verdict"] == "not measured"


def test_nodes_gpus_and_systems_that_were_never_measured(accept_one):
    machines = [node("n0", gpus=2), node("n1", gpus=2), node("n2", gpus=2)]
    ours = run(1, *on_gpus(200, 200), *on_gpus(200, host="n1"), machines=machines)
    runs = [ours, run(1, case(1, "gemm"), system="b")]
    reasons = " ".join(accept_one(runs, min="100 GB/s")["reasons"])
    assert all(f"on {what}" in reasons for what in ("the system b", "node n2", "GPU 1 of n1"))
    assert accept_one(runs, min="100 GB/s", params={"host": "n0"})["verdict"] == "pass"
    narrowed = {"min": "100 GB/s", "params": {"host": "n[01]", "gpu": 0}}
    assert accept_one(runs, "--system", "a", **narrowed)["verdict"] == "pass"
    found = accept_one(runs, **narrowed, min_devices=3)
    assert found["reasons"] == ["measured on 2 GPUs, and the clause asks for 3"]


def test_a_case_on_whichever_node_is_noted_unless_each_is_asked_for(accept_one):
    runs = [run(1, case(200, host="n0"), machines=[node("n0"), node("n1")])]
    found = accept_one(runs, min="100 GB/s")
    assert (found["verdict"], found["notes"]) == ("pass", ["measured on 1 of the 2 nodes of a"])
    assert accept_one(runs, min="100 GB/s", params={"nodes": "each"})["verdict"] == "not measured"


@pytest.mark.parametrize(
    ("clause", "hint"),
    [
        ({"benchmark": "steam"}, "did you mean 'stream'"),
        ({"metric": "tirad"}, "did you mean 'triad'"),
        ({"params": {"devcie": "gpu"}}, "did you mean 'device'"),
        ({"params": {"device": "gup"}}, "there is only gpu"),
        ({"params": {"gpu": [0, 9]}}, "no result has gpu = 9"),
    ],
)
def test_a_misspelling_is_not_measured_and_is_named(accept_one, clause, hint):
    found = accept_one(on_gpus(200), min="1 GB/s", **clause)
    assert found["verdict"] == "not measured"
    assert hint in found["reasons"][0]


@pytest.mark.parametrize(
    ("params", "matched"),
    [
        ({"bytes": "1MiB"}, [1]),
        ({"Bytes": ">= 4K"}, [1, 2]),
        ({"bytes": "8 | 2^20"}, [1, 3]),
        ({"n": 4096}, [1]),
        ({"n": "auto"}, [1]),
        ({"variant": "default"}, [1, 3]),
        ({"n": "none"}, [2, 3]),
        ({"peer access": "Yes"}, [3]),
        ({"rack": 7, "gpus": 1}, [2]),
    ],
)
def test_filters(accept_one, params, matched):
    cases = [
        case([1], bytes=2**20, n="auto", resolved={"n": 4096}),
        case([2], bytes=4096, variant="tcp", gpu=0),
        case([3], bytes=8, peer_access="on"),
    ]
    found = accept_one([run(1, *cases, labels={"rack": "7"})], min="0 GB/s", params=params)
    assert sorted(check["value"] for check in found["checks"]) == matched


@pytest.mark.parametrize(
    ("flag", "value", "verdict"),
    [
        ("retried", 200, "pass"),
        ("thermal-throttle", 50, "fail"),
        ("incomplete", 200, "inconclusive"),
        ("shared-device", 200, "not measured"),
    ],
)
def test_flags(accept_one, flag, value, verdict):
    found = accept_one([case(value, flags=[flag])], min="100 GB/s")
    assert found["verdict"] == verdict
    assert verdict == "not measured" or flag in found["notes"][0]


def test_the_latest_run_decides_and_a_retest_leaves_a_mark(accept_one):
    runs = [run(1, case(50)), run(2, case(200))]
    found = accept_one(runs, min="100 GB/s")
    assert (found["verdict"], found["notes"]) == (
        "pass",
        ["earlier runs, now superseded, failed in 1 case"],
    )
    assert accept_one(runs, "--run", "a1", min="100 GB/s")["verdict"] == "fail"


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (case(200, gpu=0, host="n0"), case("skipped", gpu="each")),
        (case(200, gpu=0, host="n0"), case("skipped", gpu=0)),
        (case(200, host="n0", each_node=True), case("failed")),
        (
            case(200, metric=NETWORK, pairs="all", src="n1", dst="n0", host="n1"),
            case("failed", metric=NETWORK, pairs="all", nodes=2, host="n0"),
        ),
    ],
)
def test_the_last_word_counts_even_if_it_has_no_value(accept_one, good, bad):
    assert accept_one([run(1, good), run(2, bad)], min="1 GB/s")["verdict"] == "not measured"
    assert accept_one([run(1, bad), run(2, good)], min="1 GB/s")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("min: 5 GFLOP/s", "the limit is in 'GFLOP/s', but the results in 'GB/s'"),
        ("min: 5", "the unit is missing"),
        ("max: 5%", "ambiguous"),
    ],
)
def test_a_unit_that_does_not_fit_is_bad_input(tmp_path, capsys, limit, message):
    (tmp_path / "c.yaml").write_text(f"- {{benchmark: stream, metric: triad, {limit}}}")
    path = database(tmp_path / "db", run(1, case(100)))
    assert main(["accept", "--db", path, "--criteria", str(tmp_path / "c.yaml")]) == 2
    assert message in capsys.readouterr().err


def test_junit_and_the_terminal_tell_all_four_verdicts(tmp_path, capsys):
    (tmp_path / "c.csv").write_text(
        "name,benchmark,metric,min,max,unit\n<a> & \ufffe é,stream,triad,90,,GB/s\n"
        "b,stream,triad,110,,GB/s\nc,stream,triad,100,,GB/s\nd,hpl,rate,1,,TFLOP/s\n",
        encoding="utf-8",
    )
    path = database(tmp_path / "db", run(1, case(100)))
    command = ["accept", "--db", path, "--criteria", str(tmp_path / "c.csv")]
    assert main([*command, "--junit", str(tmp_path / "out.xml")]) == 1
    assert capsys.readouterr().out.endswith(
        "Not accepted: of 4 clauses, 1 fails, 1 is not measured, 1 is inconclusive and 1 passes.\n"
    )
    assert main([*command, "--format", "junit"]) == 1
    assert capsys.readouterr().out == (tmp_path / "out.xml").read_text()
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert [one[0].get("type") for one in suite] == [None, "fail", "inconclusive", "not measured"]
    assert "<a> &" in suite[0].get("name")


def test_the_shipped_criteria_on_the_real_h100(tmp_path, capsys):
    shutil.copy(PROJECT / "examples/h100-server/results.sqlite", tmp_path)
    first_card = ["--run", "20261225-112704-d25f24", "--run", "20261225-113203-58fcc8"]
    command = ["accept", "--db", tmp_path, *first_card, "--criteria"]
    _, data = answer(capsys, *command, PROJECT / "params/criteria/h100-node.yaml")
    verdicts = [clause["verdict"] for clause in data["clauses"]]
    assert verdicts == ["pass", "pass", "pass", "fail", *["not measured"] * 3]
    _, data = answer(capsys, *command, PROJECT / "params/criteria/cluster.csv")
    verdicts = {clause["name"]: clause["verdict"] for clause in data["clauses"]}
    assert (verdicts["Nodes"], verdicts["Tensor cores"]) == ("fail", "pass")
    assert verdicts["GPU memory"] == "pass"
    [links] = (clause for clause in data["clauses"] if clause["name"] == "Host links")
    assert {one["results"][0]["params"]["memory"] for one in links["checks"]} == {"pinned"}
    assert verdicts["Every port"] == verdicts["All-reduce on the whole machine"] == "not measured"
