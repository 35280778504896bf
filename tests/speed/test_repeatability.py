import pytest

from speed.repeatability import judged


def synthetic_rows(triads, dgemms, in_container):
    def row(run, benchmark, value, **params):
        metric = "triad" if benchmark == "stream" else "rate"
        what = {"benchmark": benchmark, "case_id": benchmark, "metric": metric, "unit": "1/s"}
        return what | {"run": run, "params": params, "value": value, "status": "ok"}

    rows = [row(run, "stream", value) for run, value in enumerate(triads)]
    rows += [row(run, "gemm", value) for run, value in enumerate(dgemms)]
    for run in range(len(triads)):
        rows.append(row(run, "stream", in_container, variant="container"))
        rows.append(row(run, "stream", 100, variant="bare-metal"))
    return rows


@pytest.mark.parametrize(
    ("triads", "dgemms", "in_container", "missed"),
    [
        ([100, 100.9], [100, 101.9], 99.6, None),
        ([100, 101.1], [100, 100], 100, "MISSED  stream"),
        ([100, 100], [100, 102.1], 100, "MISSED  gemm"),
        ([100, 100], [100], 100, "MISSED  gemm has a figure"),
        ([100, 100], [100, 100], 99.4, "MISSED  the container"),
    ],
)
def test_each_target_can_be_missed(capsys, triads, dgemms, in_container, missed):
    assert judged(synthetic_rows(triads, dgemms, in_container)) == bool(missed)
    assert (missed or "met ") in capsys.readouterr().out
