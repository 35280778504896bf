"""What the published tables are known to show must come out of the general code."""

import contextlib
import io
import json

import pytest

from shakedown.cli.main import main
from shakedown.core.paths import PROJECT

EXAMPLE = PROJECT / "examples" / "published"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    database = str(tmp_path_factory.mktemp("published") / "results.sqlite")
    assert main(["import", *map(str, sorted(EXAMPLE.glob("*.csv"))), "--db", database]) == 0
    study = str(EXAMPLE / "study.yaml")
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(["findings", "--db", database, "--study", study, "--format", "json"]) == 0
    every = json.loads(output.getvalue())

    def select(kind, system=None, **params):
        return [
            one
            for one in every
            if one["kind"] == kind
            and system in (None, one["rows"][0]["system"])
            and params.items() <= one["rows"][0]["params"].items()
        ]

    select.every = every
    return select


def test_nothing_is_called_a_problem_and_everything_has_its_rows(found):
    assert all(one["severity"] != "problem" and one["rows"] for one in found.every)


def test_affinity_groups(found):
    [affinity] = found("affinity")
    assert affinity["data"]["groups"] == [
        {"cores": [0, 2, 4, 6], "gpus": [0, 1, 2, 3]},
        {"cores": [1, 3, 5, 7], "gpus": [4, 5, 6, 7]},
    ]
    assert "43% of the bandwidth (pinned, device to host)" in affinity["text"]


@pytest.mark.parametrize(
    ("kind", "memory", "direction", "means"),
    [
        ("affinity-penalty", "pageable", "d2h", (2.880, 1.807)),
        ("affinity-penalty", "pinned", "h2d", (5.750, 4.709)),
        ("affinity-penalty", "pinned", "d2h", (3.264, 1.873)),
        ("no-affinity", "pageable", "h2d", (3.716, 3.702)),
    ],
)
def test_near_and_far(found, kind, memory, direction, means):
    [one] = found(kind, memory=memory, direction=direction)
    assert (one["data"]["near"], one["data"]["far"]) == pytest.approx(means, abs=0.001)


def test_gpu_over_cpu(found):
    [apoa1] = found("device-comparison", dataset="apoa1")
    assert "7.48×, 6.64×, 5.41× and 4.16×" in apoa1["text"]
    [stmv] = found("device-comparison", dataset="stmv", ranks=4)
    assert [(p["ranks"], round(p["ratio"], 1)) for p in stmv["data"]["points"]] == [
        (4, 6.5),
        (8, 5.8),
    ]
    assert "no ratio at 1 and 2 ranks" in stmv["text"]


def test_scaling(found):
    [gpu] = found("scaling", dataset="stmv", device="gpu", ranks=1)
    assert "5.02× on 8 ranks, an efficiency of 63%" in gpu["text"]
    [cpu] = found("scaling", dataset="stmv", device="cpu")
    assert "baseline of 4 ranks, an efficiency of 96%" in cpu["text"]


@pytest.mark.parametrize(
    ("system", "ratios"), [("xeon-s1070", (1.8, 1.4)), ("ws-tesla-x8", (2.7, 1.5))]
)
def test_energy(found, system, ratios):
    [one] = found("energy", system)
    assert one["data"]["baseline"].startswith("Xeon servers")
    assert (one["data"]["speedup"], one["data"]["energy_ratio"]) == pytest.approx(ratios, abs=0.05)
    assert "within 2%" in found("energy-check")[0]["text"]


def test_at_equal_gpu_counts_the_server_is_the_slower(found):
    def seconds(dataset, gpus):
        [one] = (
            one["data"]
            for one in found("ranking", dataset=dataset)
            if (one["data"]["by"], one["data"]["count"]) == ("gpu", gpus)
        )
        return {entry["system"]: entry["value"] for entry in one["ranking"]}

    for dataset, gpus, gap in (("stmv", 4, 33), ("stmv", 8, 38), ("apoa1", 4, -2)):
        times = seconds(dataset, gpus)
        assert times["WS-Tesla x8"] - times["S1070 cluster"] == gap


def test_no_two_systems_are_compared_on_unequal_gpus_without_their_counts(found):
    for one in found("system-comparison"):
        assert len({row["params"].get("gpus") for row in one["rows"][:2]}) == 1
    [by_node] = (
        one
        for one in found("ranking", "ws-tesla-x8", dataset="stmv")
        if one["data"]["by"] == "node"
    )
    assert "WS-Tesla x8 1.55× (8 GPUs)" in by_node["text"]
    assert "Xeon + S1070 1.00× (4 GPUs)" in by_node["text"]


@pytest.mark.parametrize(("direction", "means"), [("uni", [6.2, 5.4]), ("bi", [12.2, 10.2])])
def test_two_tiers_behind_pcie_switches(found, direction, means):
    [one] = found("link-tiers", "sl270s", direction=direction)
    assert [round(tier["mean"], 1) for tier in one["data"]["tiers"]] == means
    assert one["data"]["tiers"][0]["pairs"] == [[4, 5], [6, 7]]
    assert found("link-coverage", "sl270s")[0]["data"]["missing"] == [0, 1, 2, 3]


def test_nvlink_fabrics(found):
    assert "143.71 GB/s, 95.8% of their 150" in found("link-aggregate", "c4130-v100")[0]["text"]
    assert "73.06 GB/s, 91.3% of their 80" in found("link-aggregate", "c4130-p100")[0]["text"]
    assert found("link-tiers", "c4130-v100")[0]["data"]["uniform"]
    fast, _ = found("link-tiers", "c4130-p100")[0]["data"]["tiers"]
    assert fast["pairs"] == [[0, 3], [1, 2]]
    assert "18.3 GB/s, is 2.61× slower" in found("slowest-link", "c4130-p100")[0]["text"]
    assert len(found("link-diagonal")) == 2
