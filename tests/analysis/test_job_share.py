"""Where a training job's arithmetic goes, on synthetic results of made-up H100 nodes."""

from dataclasses import replace

import pytest

from analysis.synthetic import info, node, result
from shakedown.config.benchmarks import shipped_benchmark
from shakedown.document.blocks import Table
from shakedown.model.dataset import Dataset
from shakedown.store.annotation import annotated
from shakedown.topics.base import evaluate
from shakedown.topics.job_share import share_blocks

PEAK = 132 * 4096 * 1.98  # of one GPU, in bf16
KNOWN = {name: shipped_benchmark(name) for name in ("gemm", "transformer")}


def case(benchmark, params, resolved=None, **metrics):
    params = {"device": "gpu", "precision": "bf16"} | params
    return [
        result(
            values if isinstance(values, list) else [values] * 3,
            params,
            KNOWN[benchmark].metrics[name],
            name=name,
            benchmark=benchmark,
            resolved=resolved or {},
            host="n0",
        )
        for name, values in metrics.items()
    ]


def training(gpus, share, resolved=None, **metrics):
    params = {"task": "training", "model": "1.7b", "scaling": "weak", "gpus": gpus}
    rates = {"rate": 1e5 * share * gpus, "flops": share * gpus * PEAK}
    return case("transformer", params, resolved, optimizer=5, **rates, **metrics)


def evaluated(rows):
    runs = {"a": info(benchmarks={name: each.info for name, each in KNOWN.items()})}
    dataset = Dataset(runs, annotated(rows, runs), {"a": [node("n0"), node("n1")]})
    return evaluate(dataset)


def found(rows, kind):
    return [each for each in evaluated(rows).statements if each.kind == kind]


PRODUCTS = case("gemm", {"gpu": 0}, rate=0.7 * PEAK)


def test_the_losses_and_the_share_make_up_the_peak():
    rows = [*PRODUCTS, *training(1, 0.56), *training(8, 0.49, communication=10, rank_lag=2)]
    one, eight = found(rows, "job-share")
    assert (one.severity, eight.severity) == ("detail", "notable")
    assert one.data["losses"] == pytest.approx(
        {"products": 0.3, "optimizer": 0.035, "other_work": 0.105}
    )
    assert eight.data["losses"]["communication"] == pytest.approx(0.07)
    assert eight.data["share"] + sum(eight.data["losses"].values()) == pytest.approx(1)
    assert "from 8 GPUs, 49% of the peak" in eight.text


@pytest.mark.parametrize(
    ("products", "share", "communication", "lag", "limit"),
    [
        (PRODUCTS, 0.5, 5, 1, "products"),
        (PRODUCTS, 0.2, 65, 1, "communication"),
        (PRODUCTS, 0.2, 2, 170, "slowest_rank"),
        (PRODUCTS, 0.2, 2, 1, "other_work"),
        ([], 0.5, 5, 1, "computing"),
        (case("gemm", {"gpu": 0, "precision": "fp8"}, rate=PEAK), 0.5, 5, 1, "computing"),
    ],
)
def test_the_largest_loss_is_named(products, share, communication, lag, limit):
    rows = [*products, *training(8, share, communication=communication, rank_lag=lag)]
    [finding] = found(rows, "job-share")
    assert finding.data["limit"] == limit


def test_a_low_share_is_no_shortfall_of_the_hardware():
    assert found([*PRODUCTS, *training(1, 0.3)], "shortfall") == []


def test_decoding_is_set_against_the_memory():
    rows = case("transformer", {"task": "inference", "batch": 1}, rate=180, bandwidth=2682)
    [finding] = found(rows, "decode-share")
    assert finding.data["share"] == pytest.approx(0.8, abs=0.001)


def test_a_gpu_that_holds_back_every_launch_is_named():
    rows = training(16, 0.4, {"slowest_gpu": "GPU-n1-5"}, communication=3, rank_lag=[30, 31, 29])
    [finding] = found(rows, "slow-rank")
    assert finding.severity == "problem"
    assert "GPU 5" in finding.text
    assert "n1" in finding.text
    assert found([replace(row, flags=["shared-device"]) for row in rows], "slow-rank") == []


@pytest.mark.parametrize(
    ("gpu", "lags"),
    [
        ("GPU-n1-5", [6, 7, 6]),
        ("GPU-n1-5", [90, 4, 5]),
        ("GPU-n1-5", [30]),
        ("GPU-n0-1 or GPU-n1-5", [30, 31]),
    ],
)
def test_a_small_or_passing_lag_blames_no_gpu(gpu, lags):
    rows = training(16, 0.4, {"slowest_gpu": gpu}, communication=3, rank_lag=lags)
    assert found(rows, "slow-rank") == []


def test_the_benchmarks_section_has_each_job_and_each_served_batch():
    rows = [*PRODUCTS, *training(1, 0.56), *training(8, 0.49, communication=10, rank_lag=2)]
    for batch in (1, 64):
        params = {"task": "inference", "batch": batch}
        rows += case("transformer", params, rate=99 * batch, bandwidth=2682, first_token=batch / 32)
    blocks = share_blocks("transformer", evaluated(rows))
    jobs, served = (block for block in blocks if isinstance(block, Table))
    assert [line[jobs.header.index("Gets")] for line in jobs.body] == ["56%", "49%"]
    first = served.header.index("Time to the first token")
    assert [line[first] for line in served.body] == ["0.0312 s", "2 s"]


@pytest.mark.parametrize("share", [0.69, 0.98])
def test_a_job_that_outruns_the_measured_products_still_adds_up(share):
    [finding] = found([*PRODUCTS, *training(1, share)], "job-share")
    assert share + sum(finding.data["losses"].values()) == pytest.approx(1)
