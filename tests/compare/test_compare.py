"""shakedown compare, on synthetic results with planted changes and on the real H100's."""

import math
import shutil
from dataclasses import replace

import pytest
from scipy import stats

from analysis.synthetic import ELAPSED, NETWORK, node
from shakedown.cli.main import main
from shakedown.core.paths import PROJECT
from shakedown.model import BuildInfo, Metric
from support.verdicts import answer, around, case, database
from support.verdicts import measured as run

ERRORS = Metric("count", "lower")


@pytest.fixture
def compared(tmp_path, capsys):
    """Each side is a run, or the cases of one."""

    def both(before, after, *options):
        paths = [
            database(
                tmp_path / f"{day}.sqlite", run(day, *side) if isinstance(side, list) else side
            )
            for day, side in enumerate((before, after), 1)
        ]
        return answer(capsys, "compare", *paths, *options)

    return both


def verdicts(data):
    return [one["verdict"] for one in data["results"]]


@pytest.mark.parametrize(
    ("metric", "after", "ratio", "verdict", "status"),
    [
        (Metric("GB/s"), 90, 0.9, "slower", 1),
        (Metric("GB/s"), 110, 1.1, "faster", 0),
        (Metric("GB/s"), 99, 0.99, "equivalent", 0),
        (Metric("GB/s"), 98, 0.98, "inconclusive", 0),
        (ELAPSED, 125, 0.8, "slower", 1),
        (ELAPSED, 80, 1.25, "faster", 0),
    ],
)
def test_each_metric_has_its_direction(compared, metric, after, ratio, verdict, status):
    found, data = compared([case(100, metric=metric)], [case(after, metric=metric)])
    (one,) = data["results"]
    assert (found, one["verdict"], data["regression"]) == (status, verdict, bool(status))
    assert one["ratio"] == pytest.approx(ratio)
    assert one["ci_low"] < ratio < one["ci_high"]


def test_the_margin_can_be_chosen(compared):
    assert compared([case(100)], [case(95)], "--margin", "10%")[0] == 0


def test_intervals_are_welchs_at_the_corrected_confidence(compared):
    before, after = [100, 103, 98, 101], [90, 95, 88]
    _, data = compared(*([case(values, f"b{n}") for n in range(10)] for values in (before, after)))
    logarithms = [list(map(math.log, values)) for values in (after, before)]
    expected = stats.ttest_ind(*logarithms, equal_var=False).confidence_interval(1 - 0.05 / 10)
    one = data["results"][0]
    assert (one["ci_low"], one["ci_high"]) == pytest.approx(tuple(map(math.exp, expected)))
    assert data["comparisons"] == 10


@pytest.mark.parametrize("status", ["failed", "invalid", "skipped"])
def test_a_case_that_no_longer_gives_a_figure_is_a_regression(compared, status):
    found, data = compared([case(100), case(100, n=1)], [case(100), case(status, n=1)])
    assert found == 1
    assert [one["why"] for one in data["lost"]] == [f"candidate {status}: it was {status}"]


def test_what_only_one_side_has_is_listed_and_is_no_regression(compared):
    status, data = compared(
        [case(100), case(100, n=1), case("failed", n=2), case("failed", n=4)],
        [case(100), case(100, n=2), case(100, n=3), case("failed", n=4)],
    )
    lists = ("only_in_baseline", "only_in_candidate", "in_neither")
    assert [[one["params"]["n"] for one in data[name]] for name in lists] == [[1], [2, 3], [4]]
    assert status == 0


def test_nothing_in_common_is_not_a_pass(compared):
    assert compared([case(100, size="smoke")], [case(100)])[0] == 2


def test_gpus_that_a_new_driver_lost_are_a_regression_even_in_a_grown_database(tmp_path, capsys):
    first = run(1, case(100, device="cpu"), case(3000, gpu=0, host="n0"))
    second = run(2, case(100, device="cpu"), case("skipped", gpu="each"))
    paths = database(tmp_path / "old", first), database(tmp_path / "new", first, second)
    status, data = answer(capsys, "compare", *paths)
    assert (status, data["candidate"]["runs"]) == (1, ["a2"])
    assert [one["params"] for one in data["lost"]] == [{"gpu": 0}]


def test_a_gpu_that_left_no_case_is_a_regression(compared):
    before, after = (
        run(
            day,
            *(case(3000, gpu=at, host="n0") for at in range(count)),
            machines=[node(gpus=count)],
        )
        for day, count in ((1, 4), (2, 3))
    )
    status, data = compared(before, after)
    assert (status, [one["params"] for one in data["lost"]]) == (1, [{"gpu": 3}])


def test_links_whose_whole_launch_failed_are_a_regression(compared):
    link = case(47, "mpi", "bandwidth", NETWORK, pairs="all", src="n1", dst="n0", host="n1")
    whole = case("failed", "mpi", "bandwidth", NETWORK, pairs="all", nodes=2, host="n0")
    status, data = compared([link], [whole])
    assert (status, len(data["lost"]), data["in_neither"]) == (1, 1, [])


def test_errors_where_there_were_none_are_a_regression(compared):
    def stress(*counts):
        return [case([one], "burn", "errors", ERRORS, gpu=at) for at, one in enumerate(counts)]

    status, data = compared(stress(0, 0, 2), stress(0, 3, 0))
    assert (status, verdicts(data)) == (1, ["equivalent", "slower", "faster"])


def test_drawing_more_power_is_no_regression_but_more_energy_is(compared):
    def metered(name, unit, value):
        return case(value, "gemm", name, Metric(unit, "lower"), meter="nvml", n=len(name))

    _, data = compared(
        *([metered("power", "W", one), metered("energy", "J", one)] for one in (5, 7))
    )
    assert [one["regression"] for one in data["results"]] == [False, True]


def test_times_of_different_work_get_no_verdict(compared):
    def timed(seconds, n):
        return [case(seconds, metric=ELAPSED, n="auto", resolved={"n": n})]

    status, data = compared(timed(10, 1000), timed(80, 2000))
    assert (status, verdicts(data)) == (3, ["inconclusive"])
    assert "not the same work: n 1000 → 2000" in data["results"][0]["notes"]


def test_another_program_or_unit_of_time_is_matched_and_said(compared):
    before = case(2000, "mpi", "latency", Metric("us", "lower"), program="osu")
    after = case(0.001, "mpi", "latency", ELAPSED, flags=["busy-cores"])
    (one,) = compared([before], [after])[1]["results"]
    assert one["ratio"] == pytest.approx(2)
    assert one["notes"] == ["different programs: osu → shakedown", "busy-cores in candidate"]


def nodes(**values):
    return [case(value, host=host, each_node=True) for host, value in values.items()]


def test_the_same_nodes_are_matched_by_name(compared):
    _, data = compared(nodes(n1=100, n2=50, n3=100), nodes(n3=50, n2=50, n1=100))
    assert [one["candidate"]["host"] for one in data["results"] if one["regression"]] == ["n3"]


def test_other_nodes_are_matched_by_rank_and_hide_no_failure(compared):
    status, data = compared(nodes(a=90, b=100, c=101), nodes(w=200, x=180, y=202, z="failed"))
    assert [one["ratio"] for one in data["results"]] == pytest.approx([2, 2, 2])
    assert data["results"][0]["notes"] == ["matched by rank among 3 and 3 nodes"]
    assert (status, data["lost"][0]["counterpart"]["host"]) == (1, "z")


def test_what_differs_is_named(compared):
    def side(day, driver, watts, clock, image, mpi):
        gpus = [replace(gpu, max_sm_mhz=clock, power_limit_w=700) for gpu in node().gpus]
        gpus[1] = replace(gpus[1], power_limit_w=watts)
        build = BuildInfo("stream", "gpu", "container", image_sha256=image * 64)
        measured = case(100, host="n0", build="b", resolved={"mpi": mpi})
        machine = replace(node(), gpus=gpus, gpu_driver=driver, memory_bytes=2**40 + day * 4096)
        return run(day, measured, machines=[machine], builds={"b": build})

    _, data = compared(
        side(1, "580.1", 700, 1980, "a", "Open MPI v4"), side(2, "590.2", 500, 1755, "b", "MPICH")
    )
    assert {one["fact"]: (one["baseline"], one["candidate"]) for one in data["differences"]} == {
        "GPU driver": (["580.1"], ["590.2"]),
        "GPU top clock": (["1,980 MHz"], ["1,755 MHz"]),
        "GPU power limit": (["700 W"], ["700 W (7 GPUs)", "500 W (1 GPU)"]),
        "Image": (["a" * 12], ["b" * 12]),
        "MPI library": (["Open MPI v4"], ["MPICH"]),
    }


@pytest.mark.parametrize(
    ("options", "ratio"),
    [
        ("", 1),
        ("--run a1", 4),
        ("--run a1 --run a2", 2),
        ("--baseline-run a2", 2),
        ("--candidate-run a2", 2),
        ("--baseline-run a3 --candidate-run a1", 0.25),
    ],
)
def test_runs_of_one_database(tmp_path, capsys, options, ratio):
    path = database(tmp_path / "db", *(run(day, case(2**day)) for day in (1, 2, 3)))
    (one,) = answer(capsys, "compare", path, path, *options.split())[1]["results"]
    assert one["ratio"] == pytest.approx(ratio)


def test_several_systems_pair_by_name_or_must_be_chosen(tmp_path, capsys):
    def holding(name, day, **values):
        runs = (run(day, case(value), system=system) for system, value in values.items())
        return database(tmp_path / name, *runs)

    old, new = holding("old", 1, a=100, b=200), holding("new", 2, b=200, c=1, a=50)
    _, data = answer(capsys, "compare", old, new)
    assert (verdicts(data), len(data["only_in_candidate"])) == (["slower", "equivalent"], 1)
    other = holding("other", 3, z=200)
    assert main(["compare", old, other]) == 2
    assert "--baseline-system" in capsys.readouterr().err
    assert verdicts(answer(capsys, "compare", old, other, "--baseline-system", "a")[1]) == [
        "faster"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--run a9", "no run 'a9'"),
        ("--only streem", "did you mean 'stream'"),
        ("--margin nan", "not a percentage"),
        ("--candidate-system b", "no result has 'b'"),
    ],
)
def test_bad_options_are_named(tmp_path, capsys, options, message):
    path = database(tmp_path / "db", run(1, case(1)))
    assert main(["compare", path, path, *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_table_leads_with_the_regression_and_cannot_steer_the_terminal(tmp_path, capsys):
    old, new = (
        database(tmp_path / str(day), run(day, case(100), case(around(value), dataset="\x1b[2J")))
        for day, value in ((1, 100), (2, 80))
    )
    assert main(["compare", old, new]) == 1
    text = capsys.readouterr().out
    assert text.index("0.800") < text.index("1.000")
    assert "\x1b" not in text
    assert text.endswith("Regression: 1 result is worse.\n")


def test_two_real_runs_of_one_h100_show_no_regression(tmp_path, capsys):
    shutil.copy(PROJECT / "examples/h100-server/results.sqlite", tmp_path)
    runs = ["--run", "20261225-112704-d25f24", "--run", "20261225-113203-58fcc8"]
    status, data = answer(capsys, "compare", tmp_path, tmp_path, *runs, "--only", "stream")
    on_gpu = {one["verdict"] for one in data["results"] if one["params"]["device"] == "gpu"}
    assert (status, on_gpu, data["differences"]) == (3, {"equivalent"}, [])
    assert "other processes were using the same cores" in data["caveats"][0]
    assert answer(capsys, "compare", tmp_path, tmp_path, *runs, "--only", "transfer")[0] == 0


def test_a_gpu_that_has_gone_is_lost_whatever_programs_the_probe_asked(compared):
    def probed(gpus):
        return replace(node(gpus=gpus), source="probe, nvidia-smi topo")

    def side(day, gpus):
        cases = (case(3000, gpu=gpu, host="n0") for gpu in range(gpus))
        return run(day, *cases, machines=[probed(gpus)])

    status, data = compared(side(1, 2), side(2, 1))
    assert (status, [row["params"] for row in data["lost"]]) == (1, [{"gpu": 1}])


def test_a_matrix_product_of_another_shape_or_algorithm_is_named(compared):
    before = case(100, resolved={"shape": "8x8x8 NN", "algorithm": "id 1"})
    after = case(100, resolved={"shape": "16x16x4 NT", "algorithm": "id 2"})
    _, data = compared(run(1, before), run(2, after))
    assert {one["fact"]: one["candidate"] for one in data["differences"]} == {
        "Shape of the matrix product": ["16x16x4 NT"],
        "cuBLAS algorithm": ["id 2"],
    }
