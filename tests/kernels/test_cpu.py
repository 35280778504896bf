"""The CPU kernels give right answers, count their work by the rules, and catch wrong answers."""

import itertools
import os
import re
import statistics
import subprocess
from pathlib import Path

import pytest

from kernels.building import assert_right, build, failed_checks, run, with_fault
from shakedown.build.program import PROFILER
from shakedown.config.benchmarks import load_benchmarks
from shakedown.core.paths import PROJECT
from shakedown.measure.mpi_profile import profile_values
from shakedown.measure.protocol import parse_output

pytestmark = pytest.mark.slow

SLICE = ("stream", "cpu.cpp", "[first], size);")
FAULTS = [
    (*SLICE, "[first], size - (first + size == arrays.a.size()));"),
    ("gemm", "cpu.cpp", 'gemm("N", "N"', 'gemm("N", "T"'),
    ("nbody", "cpu.cpp", "ay += strength * dy", "ay += T(1.001) * strength * dy"),
    (
        "mpi",
        "patterns.cpp",
        "MPI_Bcast(buffer->data(), bytes,",
        "MPI_Bcast(buffer->data(), bytes - 1,",
    ),
]
OPERATIONS = "latency bandwidth bibandwidth message_rate allreduce broadcast alltoall".split()  # noqa: SIM905


def manuals_example(folder):
    """The benchmark in docs/extending.md, as a reader would save it."""
    manual = (PROJECT / "docs/extending.md").read_text()
    for name, content in re.findall(r"^`(dot/\S+)`\n\n```\w+\n(.*?)```", manual, re.M | re.S):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    return folder / "dot"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    known = load_benchmarks([manuals_example(folder)])
    ours = [known[name] for name in ("stream", "gemm", "nbody", "mpi", "dot")]
    return build("cpu", ours + [with_fault(*fault, folder) for fault in FAULTS])


def work_of_a_step(series):
    """Rate times time, of the one sample in the middle."""
    return sorted(series.samples, reverse=True)[len(series.samples) // 2] * series.step_seconds


def test_stream_counts_its_bytes_on_sizes_that_no_vector_divides(programs):
    printed = run(programs["stream"], [{"n": 1}, {"n": 100_003}])
    assert_right(printed)
    assert {each.scale for each in printed.cases[1].metrics.values()} == {"G/s"}
    counted = {name: work_of_a_step(each) for name, each in printed.cases[1].metrics.items()}
    words = {"copy": 2, "scale": 2, "add": 3, "triad": 3}
    assert counted == pytest.approx({name: 8e-9 * 100_003 * w for name, w in words.items()})


def in_slices(program, slices):
    return run(program, [{"n": (slices - 1) * 2**22 + 3}], OMP_NUM_THREADS="1")


@pytest.mark.parametrize("slices", [2, 10])  # fewer than a kernel's steps, and more
def test_stream_counts_a_slice_a_step(programs, slices):
    printed = in_slices(programs["stream"], slices)
    assert_right(printed)
    [line] = printed.cases
    counted = work_of_a_step(line.metrics["triad"])
    assert counted == pytest.approx(24e-9 * line.params["n"] / slices)


def test_stream_checks_a_whole_pass_to_its_last_element(programs):
    [line] = in_slices(programs["faulty-stream"], 2).cases
    assert failed_checks(line) == ["copy", "scale", "add", "triad"]


def test_stream_checks_the_slices_of_a_part_of_a_pass(tmp_path):
    [faulty] = build("cpu", [with_fault(*SLICE, "[first], size - 1);", tmp_path)]).values()
    [line] = in_slices(faulty, 10).cases
    assert failed_checks(line) == ["copy", "scale", "add", "triad"]


def test_a_long_product_is_counted_and_checked_at_its_full_depth(programs):
    printed = run(programs["gemm"], [{"n": 1728, "precision": "fp32"}], OMP_NUM_THREADS="1")
    assert_right(printed)
    assert work_of_a_step(printed.cases[0].metrics["rate"]) == pytest.approx(2e-9 * 1728**3)


def test_the_manuals_example_builds_and_is_right(programs):
    assert_right(run(programs["dot"], [{"n": 100_003, "chunk": 256}]))


def test_threads_are_pinned_one_to_a_cpu(programs):
    [rank] = run(programs["stream"], [], OMP_NUM_THREADS="1").ranks
    assert rank.cpus == [min(os.sched_getaffinity(0))]


@pytest.mark.parametrize("precision", ["fp64", "fp32"])
def test_gemm_and_nbody_count_their_operations(programs, precision):
    gemm = run(programs["gemm"], [{"n": 301, "precision": precision}])
    nbody = run(programs["nbody"], [{"bodies": 1001, "precision": precision}])
    assert_right(gemm)
    assert_right(nbody)
    assert work_of_a_step(gemm.cases[0].metrics["rate"]) == pytest.approx(2e-9 * 301**3)
    flops = {"fp64": 30e-9, "fp32": 20e-9}[precision] * 1001**2
    assert work_of_a_step(nbody.cases[0].metrics["rate"]) == pytest.approx(flops)


@pytest.mark.parametrize(
    ("name", "case", "ranks", "check"),
    [
        ("stream", {"n": 100_003}, None, "triad"),
        ("gemm", {"n": 301, "precision": "fp32"}, None, "C x = A (B x)"),
        ("nbody", {"bodies": 1001, "precision": "fp32"}, None, "accelerations"),
        ("mpi", {"operation": "broadcast", "bytes": 1000}, 2, "received bytes"),
    ],
)
def test_a_planted_mistake_fails_the_check(programs, name, case, ranks, check):
    assert check in failed_checks(run(programs[f"faulty-{name}"], [case], ranks).cases[0])


@pytest.mark.parametrize("ranks", [2, 4])
def test_every_mpi_pattern_delivers_its_bytes(programs, ranks):
    printed = run(
        programs["mpi"], [{"operation": each, "bytes": 1004} for each in OPERATIONS], ranks
    )
    assert_right(printed)
    one_way, both_ways = (work_of_a_step(line.metrics["bandwidth"]) for line in printed.cases[1:3])
    assert one_way == pytest.approx(ranks / 2 * 64 * 1004e-9)
    assert both_ways == pytest.approx(2 * one_way)
    latency = printed.cases[0].metrics["latency"]
    assert statistics.median_high(latency.samples) == pytest.approx(latency.step_seconds * 1e6 / 2)
    assert {rank.communication["transport"] for rank in printed.ranks} == {"shm"}


@pytest.mark.parametrize("ranks", [4, 5])
def test_all_pairs_measures_each_pair_once(programs, ranks):
    printed = run(programs["mpi"], [{"operation": "latency", "bytes": 8, "pairs": "all"}], ranks)
    assert_right(printed)
    pairs = printed.cases[0].pairs
    assert [(pair.src, pair.dst) for pair in pairs] == list(itertools.combinations(range(ranks), 2))
    assert min(sample for pair in pairs for sample in pair.samples) > 0


def test_rounds_send_both_ways_between_the_seats_that_they_are_given(programs):
    # Seats run against the ranks, and seat 2 meets only seat 1.
    plans = 'plans=("2 -1 1" "1 0 2" "0 1 -1"); SHAKEDOWN_PAIRING=${plans[$OMPI_COMM_WORLD_RANK]}'
    case = {"operation": "bandwidth", "bytes": 1000, "pairs": "few"}
    printed = run(programs["mpi"], [case], 3, under=["bash", "-c", f'{plans} exec "$@"', "-"])
    assert_right(printed)
    pairs = printed.cases[0].pairs
    assert sorted((pair.src, pair.dst) for pair in pairs) == [(0, 1), (1, 0), (1, 2), (2, 1)]
    assert min(sample for pair in pairs for sample in pair.samples) > 0


def test_the_profile_sees_the_timed_calls_and_their_sizes(programs):
    program = programs["mpi"]
    preload = f"LD_PRELOAD={Path(program.path).with_name(PROFILER)}"
    command = [f"{program.prefix}/bin/mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    command += ["env", preload, program.path, "--seconds", "0.05"]
    command += ['{"operation": "bandwidth", "bytes": 3000}']
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    figures = profile_values(output, 2)
    sent = {
        (own["call"], own["message_bytes"]): n for own, name, n in figures if name == "messages"
    }
    assert sent.keys() == {("MPI_Isend", 4096), ("MPI_Send", 4)}
    assert sent["MPI_Isend", 4096] == 64 * sent["MPI_Send", 4]
    shares = [share for own, _, share in figures if "rank" in own]
    assert len(shares) == 2
    assert all(0 < share <= 100 for share in shares)


def test_copies_measure_at_the_same_time_although_one_starts_late(programs):
    variables = os.environ | {"SHAKEDOWN_COPIES": f"2 test-{os.getpid()}", "OMP_NUM_THREADS": "1"}
    command = [programs["nbody"].path, "--seconds", "0.3", '{"bodies": 500, "precision": "fp32"}']
    copies = [
        subprocess.Popen(
            ["sh", "-c", f'sleep {delay}; exec "$@"', "-", *command],
            env=variables,
            stdout=subprocess.PIPE,
            text=True,
        )
        for delay in (0, 1.5)
    ]
    early, late = (
        parse_output(c.communicate(timeout=60)[0]).cases[0].metrics["rate"] for c in copies
    )
    assert abs(early.begin - late.begin) < 0.15
    assert not list(Path("/dev/shm").glob(f"shakedown-test-{os.getpid()}-*"))
