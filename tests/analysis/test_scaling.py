import pytest

from analysis.synthetic import ELAPSED, findings, result
from shakedown.model import Metric


def series(values, axis="gpus", metric=None, **params):
    return [result(value, {axis: count, **params}, metric) for count, value in values.items()]


def efficiencies(found):
    return [point["efficiency"] for point in found.data["points"]]


def test_where_scaling_stops():
    [found] = findings(series({1: 10, 2: 20, 4: 39, 5: 48, 6: 48.2, 8: 47}), "scaling")
    assert found.data["stops_at"] == 5
    assert "stops at 5 GPUs" in found.text


@pytest.mark.parametrize(("name", "count"), [("ranks", "4 ranks"), ("gpus", "4 GPUs")])
def test_spreading_the_same_ranks_over_more_nodes_has_no_efficiency(name, count):
    [found] = findings(series({1: 10, 2: 9}, "nodes", **{name: 4}), "scaling")
    assert f"0.90× its speed on 1 node, with the same {count} spread over them" in found.text
    assert "efficiency" not in found.text
    assert found.data["stops_at"] is None


def test_a_dip_is_not_a_stop():
    assert findings(series({1: 10, 2: 20, 3: 20, 4: 39}), "scaling")[0].data["stops_at"] is None


def test_superlinear_needs_more_than_noise():
    assert findings(series({1: 10, 2: 20.1, 4: 46}), "scaling")[0].data["superlinear"] == [4]
    noisy = series({1: [9, 10, 11], 2: [19, 21, 23]})
    assert findings(noisy, "scaling")[0].data["superlinear"] == []


@pytest.mark.parametrize(
    ("metric", "values"),
    [
        (ELAPSED, {1: 8, 4: 10}),
        (Metric("steps/s"), {1: 10, 4: 8}),
        (Metric("atom-steps/s"), {1: 10, 4: 32}),
    ],
)
def test_weak_scaling_reads_each_kind_of_metric(metric, values):
    rows = [
        result(value, {"ranks": count, "atoms": 1000 * count, "scaling": "weak"}, metric)
        for count, value in values.items()
    ]
    assert efficiencies(findings(rows, "scaling")[0]) == pytest.approx([1, 0.8])


def test_times_of_different_work_are_not_strong_scaling():
    rows = [
        result(10, {"gpus": count, "n": "auto"}, ELAPSED, resolved={"n": 1000 * count})
        for count in (1, 2)
    ]
    assert not findings(rows, "scaling")


def test_contended_cases_do_not_count():
    rows = [*series({1: 10, 2: 19}), result(11, {"gpus": 4}, flags=["shared-device"])]
    assert efficiencies(findings(rows, "scaling")[0]) == pytest.approx([1, 0.95])


def test_counts_that_grow_together_make_one_series():
    rows = [result(n, {"gpus": n, "ranks": n, "nodes": max(1, n // 4)}) for n in (1, 2, 4, 8, 16)]
    [found] = findings(rows, "scaling")
    assert (found.data["axis"], len(found.rows)) == ("gpus", 5)


def test_all_threads_takes_its_resolved_place():
    rows = [
        *series({1: 10, 2: 19}, "threads"),
        result(30, {"threads": "all"}, resolved={"threads": 6}),
    ]
    assert findings(rows, "scaling")[0].data["points"][-1]["count"] == 6


def test_each_count_scales_at_its_best_tuning():
    speeds = {(1, 64): 10, (1, 128): 8, (2, 64): 15, (2, 128): 18}
    rows = [result(value, {"gpus": n, "batch": batch}) for (n, batch), value in speeds.items()]
    [found] = findings(rows, "scaling")
    assert efficiencies(found) == pytest.approx([1, 0.9])
    assert [one.data["best"] for one in findings(rows, "sweep")] == [{"batch": 64}, {"batch": 128}]


def test_the_smallest_problem_is_not_the_best_point():
    [found] = findings(series({1000: 1, 8000: 9}, "atoms", ELAPSED), "sweep")
    assert found.data["best"] is None


def test_a_best_point_within_the_noise_says_so():
    [found] = findings(series({64: [9, 10, 11], 128: [9.5, 10.5, 11.5]}, "nb"), "sweep")
    assert "do not separate it from nb = 64" in found.text


def test_scaling_does_not_stop_where_more_nodes_still_gain():
    [found] = findings(series({1: 10, 2: 10.5, 16: 15}, "nodes"), "scaling")
    assert found.data["stops_at"] is None
    [found] = findings(series({1: 10, 2: 6, 16: 4}, "nodes"), "scaling")
    assert (found.data["stops_at"], found.data["slower_at"]) == (1, 2)
    assert "more nodes bring no worthwhile gain" in found.text


def test_a_result_has_one_efficiency():
    speeds = {(1, 32): 6, (1, 64): 7, (2, 128): 14, (4, 256): 26, (8, 512): 40}
    rows = [result(value, {"nodes": n, "ranks": ranks}) for (n, ranks), value in speeds.items()]
    rated = [row.key for found in findings(rows, "scaling") for row in found.rows[1:]]
    assert len(rated) == len(set(rated)) == 4
