"""What one node delivers and what limits it, on a made-up GPU with round peaks."""

from dataclasses import replace

import pytest

from analysis.synthetic import result
from shakedown.document.blocks import Table
from shakedown.model import Metric
from shakedown.report.appendix import benchmark_blocks
from support.delivered import FP16, FP64, MEMORY, argued, assessment_of, case, sensors, server

TRIAD = case("stream", {"gpu": 0}, triad=0.875 * MEMORY, copy=0.86 * MEMORY)
PRODUCTS = case("gemm", {"gpu": 0, "precision": "fp64", "n": 6000}, rate=0.8 * FP64)


def burn(share, first=None, throttled=0):
    rates = {"rate": share * FP16, "sustained_rate": share * FP16}
    rates["first_minute_rate"] = (first or share) * FP16
    params = {"precision": "fp16", "copies": 1}
    return case("burn", params, **rates, errors=0, peak_temperature=70, throttled_share=throttled)


def solve(share, n=60000, **counts):
    gpus = counts.get("gpus", 1)
    params = {"precision": "fp64", "n": n, "nb": 512, "gpus": 1} | counts
    return case("linpack", params, rate=share * gpus * FP64)


def test_memory_is_set_against_its_peak():
    argument = argued("gpu-memory", TRIAD)
    assert argument.claim == "GPU memory delivers 88% of its peak"
    assert "1,790 GB/s of a peak of 2,050 GB/s" in argument.evidence


def test_memory_far_below_its_peak_is_a_weak_point_that_is_said_once():
    made = assessment_of(case("stream", {"gpu": 0}, triad=0.3 * MEMORY)).arguments
    [argument] = [one for one in made if one.status == "weak"]
    assert argument.claim == "GPU memory delivers only 30% of its peak"


def test_the_cores_that_fill_the_memory_are_counted():
    rates = {1: 50, 2: 100, 4: 200, 8: 390, 16: 400}
    cases = (case("stream", {"device": "cpu", "threads": n}, triad=rates[n]) for n in rates)
    argument = argued("cpu-memory", [row for rows in cases for row in rows])
    assert argument.exhibit.caption.startswith("It takes 8 cores")
    assert argument.cause.startswith("The memory is likely the limit")


def test_a_clock_that_the_power_limit_lowers_explains_the_rate():
    assessment = assessment_of(burn(0.54), traces=sensors(399, 900))
    [argument] = assessment.made_by("sustained")
    assert argument.claim == "Under sustained load the 400 W limit holds the clock at 900 MHz"
    assert "is 90% of what the GPU can do" in argument.cause  # 0.54 × 1500 / 900
    said = {one.kind: one.text for one in assessment.context.statements}
    assert "the 400 W limit lowered the clock from 1,500 to 900 MHz" in said["stress-throttling"]
    assert "at that clock it reaches 90%" in said["ceiling"]


@pytest.mark.parametrize(
    ("traces", "claim"),
    [(sensors(250, 900), "the clock falls to 900 MHz"), (sensors(399, 1500), "the speed holds")],
)
def test_the_power_limit_is_blamed_only_where_it_was_reached_and_the_clock_fell(traces, claim):
    argument = argued("sustained-load", burn(0.54), traces=traces)
    assert argument.claim.endswith(claim)
    assert argument.cause is None


def test_a_throttled_gpu_is_not_excused_by_its_power_limit():
    argument = argued("sustained-load", burn(0.45, 0.6, throttled=40), traces=sensors(399, 900))
    assert argument.claim.endswith("a GPU loses 25% of its speed")
    assert "heat or a hardware brake" in argument.cause
    assert argument.scores[0].status == "fault"


def test_arithmetic_states_its_worst_precision():
    half = case("gemm", {"gpu": 0, "precision": "fp16", "n": 6000}, rate=0.6 * FP16)
    argument = argued("gpu-arithmetic", PRODUCTS + half, traces=sensors(400, 1200))
    assert "60% to 80% of peak" in argument.claim
    assert "FP16 (60% of peak)" in argument.summary
    assert "At that clock it is 75%" in argument.cause


def test_the_roofline_places_each_code_by_its_declared_work():
    sums = case("reduce", {"gpus": 1, "precision": "fp32"}, bandwidth=1600)
    unknown = case("montecarlo", {"gpus": 1}, rate=5e5)
    argument = argued("roofline", TRIAD + PRODUCTS + sums + solve(0.7) + unknown)
    assert argument.claim == "Of 4 codes drawn for the GPU, memory bounds 2 and arithmetic bounds 2"
    peak, measured, codes = argument.exhibit.draw().lines
    assert (peak.points[1].x, peak.points[1].y) == pytest.approx((18.75, 38.4))
    assert measured.points[1].y == pytest.approx(30.72)
    # 2 operations for 24 bytes; 1 for 4; 2 × 512 for 16; 2n³ for 24n².
    assert [one.x for one in codes.points] == pytest.approx([1 / 12, 0.25, 64, 500], rel=1e-3)
    assert codes.points[1].y == pytest.approx(0.4)


def test_the_tests_of_the_roofs_alone_make_no_roofline():
    assert argued("roofline", TRIAD + PRODUCTS) is None


def test_a_dense_solve_is_set_against_the_matrix_products():
    argument = argued("dense-solve", PRODUCTS + solve(0.6))
    assert "75% of the matrix-product rate" in argument.evidence


def test_a_small_solve_is_explained_and_stays_in_the_range_of_results():
    assessment = assessment_of(TRIAD + solve(0.2, n=10000))
    [argument] = assessment.made_by("solvers")
    assert "its matrix, of 800 MB, is too small" in argument.cause
    [overall] = [one for one in assessment.context.statements if one.kind == "overall-share"]
    assert "range from 20%" in overall.text


def test_our_solver_across_nodes_is_not_held_against_the_machine():
    assessment = assessment_of(solve(0.7) + solve(0.1, n=200000, gpus=4, nodes=4))
    assert "shortfall" not in {one.kind for one in assessment.context.statements}
    [argument] = assessment.made_by("solvers")
    assert (argument.status, argument.claim) == (
        "neutral",
        "Shakedown's Linpack reaches 70% of peak",
    )


def test_a_gpu_that_is_only_named_has_its_data_sheets_peak():
    rows = case("hpl", {"gpus": 4, "n": 200000, "precision": "fp64"}, rate=134000)
    named = server(4)
    cards = [type(gpu)(gpu.index, "NVIDIA H100 80GB HBM3") for gpu in named.gpus]
    argument = argued("dense-solve", rows, replace(named, gpus=cards))
    assert argument.claim == "HPL reaches 50% of peak"  # of 4 × 67 TFLOP/s
    assert "33.5 TFLOP/s a GPU" in argument.evidence


@pytest.mark.parametrize(("rate", "is_bound"), [(280, True), (390, True), (90, False)])
def test_a_sparse_solve_is_said_to_follow_the_memory_only_where_it_does(rate, is_bound):
    argument = argued("sparse-solve", TRIAD + case("hpcg", {"gpus": 1, "nx": 128}, rate=rate))
    assert "would give 299 GFLOP/s" in argument.cause  # 1,792 GB/s at 6 bytes an operation
    assert ("likely held back by memory" in argument.claim) is is_bound
    assert ("can exceed that estimate" in argument.cause) is (rate > 299)


@pytest.mark.parametrize(
    ("worst", "claim"),
    [(0.35, "2.00× as fast with block size 512 as with block size 64"), (0.69, None)],
)
def test_tuning_is_argued_only_where_it_matters(worst, claim):
    argument = argued("tuning", solve(0.7) + solve(worst, nb=64))
    assert (argument and argument.claim.partition(" runs ")[2]) == claim
    assert argument is None or argument.advice.endswith("with block size 512.")


def test_a_users_own_benchmark_is_argued_without_a_peak():
    rows = [
        result(value, {"dataset": name}, Metric("keys/s"), benchmark="sorter")
        for name, value in {"random": 900, "sorted": 300}.items()
    ]
    assert (
        argued("applications", rows).claim
        == "Sorter reaches 300 to 900 keys/s, depending on the problem"
    )


def test_the_worst_share_is_argued_though_its_code_is_on_the_roofline():
    bodies = {"gpus": 1, "bodies": 1000}
    double = case("nbody", bodies | {"precision": "fp64"}, rate=0.4 * FP64)
    single = case("nbody", bodies | {"precision": "fp32"}, rate=0.25 * FP64)
    argument = argued("shares-of-peak", TRIAD + PRODUCTS + double + single)
    assert argument.claim == "N-body reaches 25% to 80% of the GPU's peak"


def test_an_impossible_result_is_suspect_and_not_the_machines_speed():
    made = {one.name for one in assessment_of(case("stream", triad=2 * MEMORY)).arguments}
    assert "suspect-results" in made
    assert "gpu-memory" not in made


@pytest.mark.parametrize(("size", "flags"), [("smoke", []), ("standard", ["foreign-gpu-process"])])
def test_a_smoke_size_or_disturbed_result_is_not_quoted(size, flags):
    rows = case("stream", {"gpu": 0}, flags=flags, triad=1234)
    assessment = assessment_of(rows, size=size)
    assert assessment.made_by("memory") == []
    [argument] = assessment.made_by("other_results")
    assert argument.status == "unknown"
    assert "1,23" not in argument.evidence + argument.scores[0].result


def test_each_benchmarks_appendix_opens_with_a_table():
    context = assessment_of(TRIAD + solve(0.7) + burn(0.5), traces=sensors(399, 900)).context
    for benchmark in ("stream", "linpack", "burn"):
        assert isinstance(first := benchmark_blocks(benchmark, context)[0], Table)
    assert first.body[0][first.header.index("Clock (MHz)")] == "900 of 1,500"
