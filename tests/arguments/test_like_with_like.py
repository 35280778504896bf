"""The arguments on one node set like against like, and ask for a cause only where one is due."""

import pytest

from analysis.synthetic import ARITHMETIC, result
from shakedown.arguments.attained import main_results
from shakedown.model import Metric
from support import arguing
from support.delivered import FP64, MEMORY, argued, assessment_of, case, server

TRIAD = case("stream", {"gpu": 0}, triad=0.9 * MEMORY)
CPU = {"device": "cpu"}


def liquid(setting, atoms, millions):
    return case("md", {"gpus": 1, "setting": setting, "atoms": atoms}, rate=millions * 1e6)


def test_different_problems_of_one_code_are_not_ranked():
    same = liquid("lammps", 16_000, 600) + liquid("lammps", 512_000, 1800)
    assert "3.00× the rate" in argued("applications", same).exhibit.caption
    mixed = argued("applications", same + liquid("hoomd", 16_000, 300))
    assert "not ranked" in mixed.exhibit.caption
    assert mixed.claim.endswith("depending on the problem")
    assert "600 million" in mixed.evidence
    assert "NVT" not in mixed.evidence


@pytest.mark.parametrize(("share", "cause"), [(0.7, ""), (0.3, None)])
def test_only_a_code_far_from_its_peak_lacks_a_cause(share, cause):
    rows = case("nbody", {"precision": "fp32", "bodies": 10**6, "gpus": 1}, rate=share * FP64)
    assert argued("shares-of-peak", rows).cause == cause


def test_a_code_has_one_name_in_every_argument():
    params = {"elements": 20_480, "scaling": "strong"}
    rows = [r for n in (1, 4) for r in case("wave", params | {"gpus": n}, rate=7000 + 1000 * n)]
    assert argued("scaling-of-programs", rows).claim.startswith("Shakedown's seismic waves code")


@pytest.mark.parametrize(("on_cpus", "is_explained"), [(3.6, True), (2, False)])
def test_poor_scaling_is_set_against_the_same_problem_on_cpus(on_cpus, is_explained):
    rates = {("gpu", 1): 80, ("gpu", 4): 120, ("cpu", 1): 10, ("cpu", 4): 10 * on_cpus}
    rows = [
        row
        for (device, ranks), rate in rates.items()
        for row in case("md", {"device": device, "ranks": ranks, "atoms": 10**5}, rate=rate * 1e6)
    ]
    cause = argued("scaling-of-molecular-dynamics", rows).cause
    assert "keeps 90% on the CPUs" in cause if is_explained else cause is None


def test_one_socket_is_not_held_against_the_bandwidth_of_the_node():
    machine, wave = server(0), CPU | {"elements": 20_480}
    rows = case("stream", CPU | {"threads": 16}, triad=160)
    rows += case("wave", wave | {"socket": "near", "threads": 8}, rate=400, bandwidth=70)
    rows += case("wave", wave | {"scaling": "strong", "ranks": 16}, rate=700, bandwidth=120)
    assessment = assessment_of(rows, machine)
    [memory] = assessment.made_by("memory")
    assert "gets 75% of STREAM's" in memory.exhibit.caption
    peaks = {one.value: one.peak.value for one in main_results(assessment.context)}
    assert sorted(peaks.values()) == pytest.approx([307.2, 614.4, 614.4])


def test_work_per_watt_is_of_every_case_and_the_chart_says_which_it_draws():
    rows, board = [], {"resolved": {"meter": "nvml"}}
    for name, n, watts in (("nbody", 1, 300), ("gemm", 1, 400), ("gemm", 2, 200)):
        params = {"device": "gpu", "gpus": 1, "precision": "fp64", "n": n}
        rows += [
            result(24000, params, ARITHMETIC, benchmark=name, **board),
            result(watts, params, Metric("W", "lower"), benchmark=name, name="power", **board),
        ]
    [power] = arguing.argued("power", rows)
    assert "120 GFLOP/s in matrix multiplication" in power.evidence
    assert power.exhibit.caption.endswith("heaviest metered case.")
