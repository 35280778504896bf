"""The seismic waves converge, are the same on any ranks, and are checked, on CPUs and on GPUs."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from kernels.building import APART, MACHINE, assert_right, build, failed_checks, run
from shakedown.config.benchmarks import load_benchmarks

pytestmark = pytest.mark.slow
needs_gpu = pytest.mark.skipif(not MACHINE.gpus, reason="this machine has no NVIDIA GPU")

CHECK = "displacement against the analytic waves"
# 7×6×5: uneven shares, a ragged last batch, and inner elements on every one of four ranks.
SMALL = {"elements": 210, "steps": 8, "scaling": "strong"}
ROUTES = ["direct", "staged", "nccl"]
# The file, an expression in it, and a mistake in its place.
FAULTS = {
    "moduli": ("model.cpp", "geometry.volume * lame_lambda", "geometry.volume * shear_modulus"),
    "metric": ("model.cpp", "geometry.metric[a][d]", "geometry.metric[a][d] * (a == d)"),
    "one element": ("gpu_kernels.cuh", "element >= count", "element >= count - 1"),
    "halo": ("shared_points.hpp", "shared.owned ? sum : 0", "sum"),
    "wait": ("gpu_messages.hpp", "cudaStreamWaitEvent(stream_, packed_, 0)", "void()"),
    "step": ("measure.cpp", "step < steps", "step < steps - 1"),
}


def like_a_gpu(folder):
    """The GPU's own source on wave_like_a_gpu.hpp, with every fault planted and switched off."""
    original = load_benchmarks()["wave"]
    copy = Path(shutil.copytree(original.folder, folder / "wave-like-a-gpu"))
    (copy / "shakedown").mkdir()
    shutil.copy(Path(__file__).with_name("wave_like_a_gpu.hpp"), copy / "shakedown/gpu.hpp")
    (copy / "shakedown/gpu_halo.hpp").touch()

    def edit(file, right, wrong):
        source = (copy / file).read_text()
        assert source.count(right) == 1, f"wave/{file} no longer has the line to change"
        (copy / file).write_text(source.replace(right, wrong))

    for number, (file, right, wrong) in enumerate(FAULTS.values()):
        edit(file, right, f"(fault == {number} ? ({wrong}) : ({right}))")
    switch = 'fault = run.has("fault") ? run.integer("fault") : -1; wave::measure(run);'
    edit("measure.cpp", "wave::measure(run);", switch)
    launches = re.sub(r"kernel<<<(.*)>>>", r"launch(kernel, \1)", (copy / "gpu.cu").read_text())
    rest = "".join(f'#include "{name}.cpp"\n' for name in ("measure", "mesh", "model"))
    (copy / "cpu.cpp").write_text(f"int fault;\n{launches}{rest}")
    (copy / "CMakeLists.txt").write_text(
        "add_compile_options(-O1 -Wno-unknown-pragmas)\nshakedown_program(cpu cpu.cpp MPI)\n"
    )
    return replace(original, folder=str(copy))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return build("cpu", [load_benchmarks()["wave"], like_a_gpu(tmp_path_factory.mktemp("wave"))])


@pytest.fixture(scope="module")
def on_gpu():
    return build("gpu", [load_benchmarks()["wave"]])["wave"]


def right_runs(program, cases, ranks, **options):
    printed = run(program, cases, ranks, **options)
    assert_right(printed)
    return printed.cases


def checksums(*arguments, **options):
    return [line.notes["checksum"] for line in right_runs(*arguments, **options)]


@pytest.fixture(scope="module")
def answer(programs):
    [checksum] = checksums(programs["wave"], [SMALL], 1)
    return pytest.approx(checksum, abs=3e-6)


def test_the_error_falls_with_the_fifth_power_of_the_elements_size(programs):
    # The same waves for the same part of their period, on 4³ and on 8³ distorted elements.
    refined = [SMALL | {"elements": side**3, "steps": 25 * side} for side in (4, 8)]
    coarse, fine = (line.checks[0] for line in right_runs(programs["wave"], refined, 1))
    assert 2**4.5 < coarse.error / fine.error < 2**7
    assert fine.error < 1e-4
    assert all(check.tolerance < 30 * check.error for check in (coarse, fine))


@pytest.mark.parametrize(("ranks", "threads"), [(1, 3), (2, 2), (3, 1), (4, 1), (8, 1)])
def test_any_ranks_and_threads_give_the_same_answer(programs, answer, ranks, threads):
    variables = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    assert checksums(programs["wave"], [SMALL], ranks, **variables) == [answer]


def test_weak_scaling_grows_the_mesh_and_the_bytes(programs):
    weak = SMALL | {"elements": 64, "scaling": "weak"}
    grown, whole = right_runs(programs["wave"], [weak, SMALL | {"elements": 256}], 4)
    assert grown.notes["total_elements"] == whole.notes["total_elements"] == 256
    assert grown.notes["checksum"] == whole.notes["checksum"]
    rate, bandwidth, elapsed = (
        grown.metrics[name].samples[0] for name in ("rate", "bandwidth", "elapsed")
    )
    assert rate * elapsed == pytest.approx(8)
    assert bandwidth * 1e9 / rate == pytest.approx(256 * 9328)


def test_what_cannot_be_cut_or_checked_is_skipped(programs):
    tiny = SMALL | {"elements": 64}
    too_long = tiny | {"steps": 10**6, "scaling": "weak"}
    thin, long = run(programs["wave"], [tiny, too_long], 5).cases
    assert "cannot be cut among 5 ranks" in thin.unsupported
    assert "too far to be checked" in long.unsupported


@pytest.mark.parametrize("ranks", [1, 4])
def test_the_gpus_source_gives_the_same_answer_on_the_host(programs, answer, ranks):
    cases = [SMALL | {"route": route, "kernel": kernel} for kernel, route in enumerate(ROUTES)]
    assert checksums(programs["wave-like-a-gpu"], cases, ranks) == [answer] * 3


def test_the_fastest_kernel_is_chosen_by_trial(programs):
    case = SMALL | {"elements": 64, "steps": 1, "route": "staged"}
    [line] = right_runs(programs["wave-like-a-gpu"], [case], 2)
    assert line.notes["kernel"] in (0, 1, 2)


def test_every_planted_fault_fails_the_check(programs):
    case = SMALL | {"route": "staged", "kernel": 0}
    cases = [case | {"fault": number} for number in range(len(FAULTS))]
    lines = run(programs["wave-like-a-gpu"], cases, 2).cases
    assert dict(zip(FAULTS, map(failed_checks, lines), strict=True)) == {
        name: [CHECK] for name in FAULTS
    }


@needs_gpu
@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_ranks_that_share_a_gpu_give_the_processors_answer(on_gpu, answer, ranks):
    cases = [SMALL | {"kernel": kernel} for kernel in range(3)]
    assert checksums(on_gpu, cases, ranks, SHAKEDOWN_GPU_ROUTE="staged") == [answer] * 3
    right_runs(on_gpu, [{"elements": 20480, "steps": 1000 // ranks, "scaling": "weak"}], ranks)


@needs_gpu
@pytest.mark.gpu
@pytest.mark.parametrize("tool", ["memcheck", "initcheck", "synccheck"])
def test_the_sanitizer_finds_nothing(on_gpu, tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"]
    right_runs(on_gpu, [SMALL], 2, under=sanitizer, SHAKEDOWN_GPU_ROUTE="staged")


@needs_gpu
@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [2, 4])
def test_nccl_gives_the_processors_answer(on_gpu, answer, ranks):
    cases = [SMALL | {"halo": "nccl"}]
    assert checksums(on_gpu, cases, ranks, under=APART, NCCL_SOCKET_IFNAME="lo") == [answer]
