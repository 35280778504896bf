"""Page 1 of the studies `gpu-server` and `ai`, and the arguments on language models."""

from dataclasses import replace

import pytest

from shakedown.answers import ai, server
from shakedown.arguments.scores import share_of_peak
from shakedown.model import Trace
from support import delivered
from support.delivered import FP16, FP64, MEMORY, argued, assessment_of, case

TRIAD = case("stream", {"gpu": 0}, triad=0.9 * MEMORY)


def bodies(efficiency):
    rates = {1: 0.25 * FP64, 4: 0.25 * FP64 * 4 * efficiency}
    params = {"precision": "fp64", "bodies": 10**6}
    return [row for n in rates for row in case("nbody", params | {"gpus": n}, rate=rates[n])]


def training(precision, share, gpus=1, **parts):
    peak = FP16 * (2 if precision == "fp8" else 1) * gpus
    params = {"task": "training", "model": "8b", "precision": precision, "gpus": gpus}
    return case("transformer", params, rate=share * peak / 50, flops=share * peak, **parts)


def products(precision, rate):
    return case("gemm", {"gpu": 0, "precision": precision}, rate=rate)


def test_a_server_with_one_gpu_says_that_nothing_was_measured_across_several():
    verdict, strong = server.answer(assessment_of(TRIAD + bodies(1)[:1])).sentences
    assert verdict.endswith(
        "40 GB of GPU memory; it has one GPU, so nothing was measured across several."
    )
    assert (
        strong
        == "A GPU reaches 90% of its peak in memory bandwidth, and as little as 50% in N-body."
    )


@pytest.mark.parametrize(("mhz", "extent"), [(900, "mostly"), (1275, "partly")])
def test_the_power_limit_is_blamed_only_for_its_part_of_the_gap(mhz, extent):
    assessment = assessment_of(TRIAD + bodies(1)[:1], traces=delivered.sensors(399, mhz))
    assert f"50% in N-body, {extent} because" in server.answer(assessment).sentences[1]


def pricing():
    rates = {"fp32": 900_000, "fp64": 300_000}
    params = {"gpus": 1, "options": 4096}
    return [r for p in rates for r in case("montecarlo", params | {"precision": p}, rate=rates[p])]


def test_the_scorecard_has_the_slower_precision_of_a_code():
    [score] = argued("applications", pricing()).scores
    assert score.result == "300,000 options/s"


def test_a_study_of_solvers_is_answered_with_their_rates():
    solve = case("linpack", {"gpus": 1, "n": 60_000, "precision": "fp64"}, rate=0.7 * FP64)
    verdict, first, second = server.answer(assessment_of(TRIAD + solve + pricing())).sentences
    assert "neither pass nor fail" in verdict
    assert "26.9 TFLOP/s on 1 GPU, 70% of peak" in first
    assert "300,000 to 900,000 options/s" in second


def test_a_study_of_solvers_says_where_the_server_falls_short():
    solve = case("linpack", {"gpus": 1, "n": 60_000, "precision": "fp64"}, rate=0.7 * FP64)
    slow = case("stream", {"gpu": 0}, triad=0.4 * MEMORY)
    verdict = server.answer(assessment_of(slow + solve + pricing())).sentences[0]
    assert verdict.endswith("falls short in “GPU memory bandwidth”.")


def test_the_scorecard_does_not_give_only_the_fastest_problem_of_a_code():
    rows = case("md", {"gpus": 1, "atoms": 16_000, "setting": "hoomd"}, rate=6e8)
    rows += case("md", {"gpus": 1, "atoms": 16_384_000, "setting": "lammps"}, rate=2e9)
    [score] = argued("applications", rows).scores
    assert score.result.startswith("2,000 million")
    assert "another problem gives 600 million" in score.result


def test_the_range_of_a_code_holds_the_case_that_the_roofline_shows():
    single = case("nbody", {"precision": "fp32", "bodies": 10**6, "gpus": 1}, rate=0.3 * FP64)
    rows = TRIAD + products("fp64", 0.9 * FP64) + bodies(1)[:1] + single
    rows = [replace(row, resolved={"n": 8192}) if row.benchmark == "gemm" else row for row in rows]
    assert "30% to 50%" in argued("shares-of-peak", rows).claim
    assert "their own peaks of arithmetic" in argued("roofline", rows).evidence


def test_the_rate_that_training_is_held_to_is_told_from_the_usual_one():
    fast = case("gemm", {"gpu": 0, "precision": "fp8", "accumulation": "fast"}, rate=1.4 * FP16)
    rows = fast + products("fp8", 1.2 * FP16) + training("fp8", 0.5)
    assert "70% of peak at best, and 60% with the usual" in argued("training-share", rows).cause
    assert "30% or more to slower matrix" in argued("training-share", rows).exhibit.caption


def test_the_time_between_checkpoints_is_rounded_up():
    params = {"device": "cpu", "operation": "write", "volume": 10**10}
    rows = training("bf16", 0.5) + case("storage", params, bandwidth=4)  # 2.5 s is 2% of 125 s
    assert argued("checkpoints", rows).advice.endswith("once in 3 minutes.")


@pytest.mark.parametrize(
    ("efficiency", "words"),
    [(0.95, "can use several GPUs at once"), (0.4, "as separate jobs more than as one")],
)
def test_whom_a_server_suits_follows_from_its_scaling(efficiency, words):
    assessment = assessment_of(TRIAD + bodies(efficiency), delivered.server(4))
    verdict = server.answer(assessment).sentences[0]
    assert "160 GB of GPU memory" in verdict
    assert words in verdict
    assert f"{efficiency:.0%} of the ideal speed on 4 GPUs" in verdict


def test_a_server_is_not_judged_at_the_smoke_size():
    answer = server.answer(assessment_of(TRIAD + bodies(1), delivered.server(4), size="smoke"))
    assert "do not show" in answer.sentences[0]
    assert "%" not in " ".join(answer.sentences)


def test_training_that_waits_for_communication_is_a_weak_point():
    rows = products("bf16", 0.7 * FP16) + training("bf16", 0.6)
    rows += training("bf16", 0.2, gpus=4, communication=60)
    argument = argued("training-share", rows, delivered.server(4))
    assert (argument.status, argument.claim[-18:]) == ("weak", "20% to 60% of peak")
    assert "loses 42% to communication, because 60% of each step goes to" in argument.cause
    parts = [bar.value for bar in argument.exhibit.draw().bars if bar.label == "4 GPUs"]
    assert sum(parts) == pytest.approx(100)


def test_page_1_gives_each_precision_its_own_share_and_the_gain():
    rows = products("bf16", 0.7 * FP16) + products("fp8", 1.26 * FP16)
    assessment = assessment_of(rows + training("bf16", 0.5) + training("fp8", 0.35))
    share, gain = ai.answer(assessment).sentences
    assert "gets 50% of peak in 16-bit BF16 and 35% in 8-bit FP8" in share
    assert "1.40×" in gain
    assert "alone gain 1.80×" in assessment.made_by("training")[1].cause


@pytest.mark.parametrize(
    ("share", "opening"), [(0.72, "Memory limits"), (0.18, "Memory is likely not")]
)
def test_serving_is_said_to_be_bound_by_memory_only_near_its_bandwidth(share, opening):
    params = {"task": "inference", "batch": 1, "gpus": 1}
    rows = case("transformer", params, rate=90, bandwidth=share * MEMORY)
    assert argued("serving", TRIAD + rows).cause.startswith(opening)


def test_a_shared_file_system_takes_all_the_nodes_checkpoints():
    params = {"device": "cpu", "operation": "write", "scratch": "shared", "volume": 30 * 10**9}
    writes = case("storage", params | {"nodes": 4}, bandwidth=3)
    argument = argued("checkpoints", training("bf16", 0.5) + writes)
    assert argument.claim == "A checkpoint of 30 GB a node would take 40 s to write"
    assert argued("checkpoints", writes) is None


def test_without_a_language_model_there_is_no_answer_on_them():
    assert ai.answer(assessment_of(TRIAD)) is None


def test_at_the_smoke_size_the_advice_to_run_again_is_given_once():
    rows = TRIAD + training("bf16", 0.5) + training("bf16", 0.2, gpus=4)
    [advice] = ai.answer(assessment_of(rows, delivered.server(4), size="smoke")).recommendations
    assert "again at the standard size" in advice


def test_the_limit_of_the_worst_job_is_not_given_for_all():
    rows = products("bf16", 0.7 * FP16) + training("bf16", 0.6)
    rows += training("bf16", 0.2, gpus=4, communication=60)
    argument = argued("training-share", rows, delivered.server(4))
    assert argument.summary.endswith("at its worst the main limit is communication.")
    assert [score.of_peak for score in argument.scores[:2]] == ["60%", "20%"]


def h100_answer(gflops):
    node = delivered.server()
    facts = {"multiprocessors": 132, "max_sm_mhz": 1980, "memory_bus_bits": 5120}
    facts |= {"max_memory_mhz": 2619, "power_limit_w": 700, "memory_bytes": 80 * 2**30}
    node = replace(node, gpus=[replace(node.gpus[0], name="NVIDIA H100 80GB HBM3", **facts)])
    rows = case("stream", {"gpu": 0, "n": 2**28}, triad=3050)
    rows += case("gemm", {"gpu": 0, "precision": "fp64", "n": 8192}, rate=gflops)
    return server.answer(assessment_of(rows, node))


@pytest.mark.parametrize(("gflops", "is_healthy"), [(55_000, True), (47_000, False)])
def test_a_rate_that_only_passes_the_margin_is_not_as_fast_as_a_healthy_one(gflops, is_healthy):
    answer = h100_answer(gflops)
    assert answer.scores[1].status == "good"
    assert ("memory is as fast as on healthy machines" in answer.sentences[1]) == is_healthy


def test_a_healthy_range_of_our_own_is_called_so():
    memory, arithmetic = h100_answer(55_000).scores[:2]
    assert memory.reference == "2,970–3,130 GB/s"
    assert arithmetic.reference == "53.4–58.4 TFLOP/s (Shakedown's own tests)"


def test_a_disturbed_test_of_the_cpus_memory_is_not_passed_over():
    rows = TRIAD + case("stream", {"device": "cpu", "threads": 16}, flags=["busy-cores"], triad=60)
    assert argued("cpu-memory", rows).claim.endswith("ran, but cannot be judged")


@pytest.mark.parametrize(("step", "is_brief"), [(1, True), (60, False)])
def test_a_brief_stress_test_does_not_vouch_for_the_cooling(step, is_brief):
    rates = dict.fromkeys(["rate", "first_minute_rate", "sustained_rate"], 0.6 * FP16)
    rows = case("burn", {"precision": "fp16"}, peak_temperature=60, settling_time=9, **rates)
    traces = [
        replace(one, seconds=[step * at for at in one.seconds])
        for one in delivered.sensors(399, 1000)
    ]
    argument = argued("sustained-load", rows, traces=traces)
    assert ("is level after" in argument.evidence) != is_brief
    assert ("49 s is too short" in argument.action) == is_brief


def test_the_power_of_a_held_gpu_is_explained_by_its_recorded_clock():
    rows = [
        row
        for state, watts in (("none", 40), ("created", 100))
        for row in case("idle", {"context": state, "gpu": 0}, {"meter": "nvml"}, power=watts)
    ]
    assessment = assessment_of(rows)
    clocks = {rows[0].case_id: 300, rows[1].case_id: 1500}
    assessment.context.read_traces = lambda _, case_id: {
        1: [Trace("GPU-n0-0", "sm_clock", "MHz", list(range(9)), [clocks[case_id]] * 9)]
    }
    [argument] = assessment.made_by("power")
    assert "clock at 1,500 MHz, where it would fall to 300 MHz" in argument.cause
    assert "not recorded" in argued("power", rows).cause


def test_a_small_solve_is_marked_on_the_scorecard():
    solve = case("linpack", {"gpus": 1, "n": 8192, "precision": "fp64"}, rate=0.3 * FP64)
    argument = argued("dense-solve", solve)
    assert argument.scores[0].verdict == "Small problem"
    assert argument.claim.endswith("30% of peak on a small problem")


def test_a_guests_cpu_arithmetic_is_not_held_against_a_peak():
    rows = products("fp64", 0.9 * FP64)
    rows += case("gemm", {"device": "cpu", "precision": "fp64", "threads": 16}, rate=700)
    argument = argued("cpu-arithmetic", rows, delivered.server(virtual=True))
    assert "%" not in argument.claim + argument.evidence
    assert not argument.scores


def test_a_guests_cpu_has_no_share_of_peak_on_page_1_or_in_a_heading():
    rows = products("fp64", 0.9 * FP64)
    rows += case("gemm", {"device": "cpu", "precision": "fp64", "threads": 16}, rate=300)
    for virtual in (True, False):
        made = assessment_of(rows, delivered.server(virtual=virtual))
        [cpu] = (row for row in made.context.best if row.params["device"] == "cpu")
        assert (share_of_peak(cpu, made.context) is None) == virtual
        assert "shares-of-peak" not in [one.name for one in made.arguments]


def test_two_cases_that_came_to_the_same_job_are_drawn_and_scored_once():
    params = {"task": "training", "model": "8b", "precision": "bf16", "gpus": "all"}
    again = case("transformer", params, {"gpus": 1}, rate=FP16 / 100, flops=0.5 * FP16)
    made = argued("training-share", products("bf16", 0.7 * FP16) + training("bf16", 0.5) + again)
    assert sum(bar.value for bar in made.exhibit.draw().bars) == pytest.approx(100)
    assert len(made.scores) == 1


def test_training_names_its_model_its_power_limit_and_the_model_that_did_not_run():
    params = {"task": "training", "model": "70b", "precision": "bf16", "gpus": 1}
    [large] = case("transformer", params, rate=0)
    large = replace(large, status="skipped", value=None, reason="it needs more memory")
    rows = [*products("bf16", 0.6 * FP16), *training("bf16", 0.5), large]
    made = argued("training-share", rows, traces=delivered.sensors(400, 1000))
    assert made.summary.startswith("Training a model of 8b weights gets 50%")
    assert "the 400 W limit lowers the clock" in made.summary
    assert "loses an estimated 40% to slower matrix products" in made.cause
    assert "With 70b weights it could not run: it needs more memory" in made.evidence


def test_serving_does_not_put_a_gain_down_to_batching_where_the_prompts_differ_too():
    params, memory = {"task": "inference", "gpus": 1}, {"bandwidth": 0.7 * MEMORY}
    rows = case("transformer", params | {"batch": 1, "context": 8192}, rate=90, **memory)
    rows += case("transformer", params | {"batch": 8}, {"context": 1024}, rate=700, **memory)
    made = argued("serving", rows)
    assert "and on their length" in made.summary
    assert "batch 8, context 1,024" in made.evidence


def test_the_power_limit_is_only_part_of_a_gap_that_remains_at_its_clock():
    rows = products("bf16", 0.6 * FP16)
    causes = [
        argued("gpu-arithmetic", rows, traces=delivered.sensors(400, mhz)).cause
        for mhz in (910, 1200)
    ]
    assert ["partly because" in cause for cause in causes] == [False, True]


def test_a_lone_rate_comes_with_its_problem():
    rows = case("gromacs", {"dataset": "water", "atoms": 92000, "gpus": 1}, rate=398)
    assert argued("applications", rows).summary.startswith("GROMACS (water, 92,000 atoms) reaches")
