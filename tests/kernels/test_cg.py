"""The sparse solver follows HPCG's rules, in the CPU's form and in the GPU's, and is checked."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import splu

from kernels.building import MACHINE, assert_right, build, failed_checks, run
from shakedown.config.benchmarks import load_benchmarks

pytestmark = pytest.mark.slow
needs_gpu = pytest.mark.skipif(not MACHINE.gpus, reason="this machine has no NVIDIA GPU")

CUBE = {"nx": 16, "ny": 16, "nz": 16}
BRICK = {"nx": 24, "ny": 16, "nz": 32}  # no slice of 32 rows fits its coarse colours
# The check that must fail: the file, an expression in it, and a mistake in its place.
FAULTS = {
    "matrix product": ("problem.hpp", "column == row ? 26 : -1", "column == row ? 26.001 : -1"),
    "symmetry of the matrix": ("problem.hpp", "box.row_on_rim(side, i)", "box.row_on_rim(side, 0)"),
    "symmetry of multigrid": ("solver.hpp", "forward - upper * (1 / diagonal)", "forward"),
    "multigrid cycle": ("solver.hpp", "upper_on_coarse.times(i, coarse_z)", "0"),
    "residual over the reference's": ("solver.hpp", "rz / pq", "rz / pq / 100"),
    "true residual": ("loops.hpp", "x[i] + alpha * p[i]", "x[i] + float(alpha) * p[i]"),
    "the same residual in every set": ("solver.hpp", "x[i] = z[i] = 0", "x[i] = z[i] = drand48()"),
}


def stand_in(folder):
    """The benchmark on cg_stand_in.cpp, with every fault planted and switched off."""
    original = load_benchmarks()["cg"]
    copy = Path(shutil.copytree(original.folder, folder / "cg-stand-in"))
    shutil.copy(Path(__file__).with_name("cg_stand_in.cpp"), copy / "cpu.cpp")
    for name, (file, right, wrong) in FAULTS.items():
        source = (copy / file).read_text()
        assert source.count(right) == 1, f"cg/{file} no longer has the line to spoil"
        switch = f'(fault("{name}") ? ({wrong}) : ({right}))'
        (copy / file).write_text(source.replace(right, switch))
    return replace(original, folder=str(copy))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return build("cpu", [load_benchmarks()["cg"], stand_in(tmp_path_factory.mktemp("cg"))])


@pytest.fixture(scope="module")
def on_gpu():
    return build("gpu", [load_benchmarks()["cg"]])["cg"]


class Definition:
    """HPCG in SciPy, on the whole grid. Between ranks, a smoother reads the values from before."""

    def __init__(self, local, ranks, coarser=3):
        nx, ny, nz = whole = [n * count for n, count in zip(local, ranks, strict=True)]
        x, y, z = (sparse.diags([1.0, 1.0, 1.0], [-1, 0, 1], (n, n)) for n in whole)
        self.a = (27 * sparse.identity(nx * ny * nz) - sparse.kron(z, sparse.kron(y, x))).tocsr()
        self.a.eliminate_zeros()
        at = np.indices((nz, ny, nx)).reshape(3, -1)[::-1]
        owner = np.ravel_multi_index(at // np.array(local)[:, None], ranks)
        own = self.a.tocoo(copy=True)
        own.data[owner[own.row] != owner[own.col]] = 0
        own.eliminate_zeros()
        self.own = own.tocsr()
        self.lower = splu(sparse.tril(own).tocsc(), "NATURAL", diag_pivot_thresh=0)
        self.injected = (at % 2 == 0).all(axis=0)
        self.coarse = Definition([n // 2 for n in local], ranks, coarser - 1) if coarser else None

    def smooth(self, r, z):
        r = r - self.a @ z + self.own @ z
        z = z + self.lower.solve(r - self.own @ z)
        return z + self.lower.solve(r - self.own @ z, "T")

    def precondition(self, r):
        z = self.smooth(r, 0 * r)
        if not self.coarse:
            return z
        z[self.injected] += self.coarse.precondition((r - self.a @ z)[self.injected])
        return self.smooth(r, z)

    def reduction(self):
        r = b = self.a @ np.ones(self.a.shape[0])
        p, previous = 0 * r, 1
        for _ in range(50):
            z = self.precondition(r)
            p, previous = z + (r @ z) / previous * p, r @ z
            q = self.a @ p
            r = r - previous / (p @ q) * q
        return np.linalg.norm(r) / np.linalg.norm(b)

    def flops(self, iterations):
        fine, *middle, coarsest = (level.a.nnz for level in self.levels())
        multigrid = 10 * (fine + sum(middle)) + 4 * coarsest
        vectors = 4 * self.a.shape[0] * (3 * iterations + 1)
        return vectors + 2 * fine * (iterations + 1) + iterations * multigrid

    def levels(self):
        return [self, *(self.coarse.levels() if self.coarse else [])]


def assert_follows_hpcg(line, definition, reduction):
    # So small a grid ends near 1e-30, where rounding shows; one iteration is a factor of 3 or 4.
    assert 1 / 2 < line.notes["reference_reduction"] / reduction < 2
    iterations, rate = line.notes["iterations"], line.metrics["rate"]
    assert 50 <= iterations < 70
    [setup], [elapsed] = (line.metrics[name].samples for name in ("setup", "elapsed"))
    credited = definition.flops(iterations) * 50 / iterations / 1e9
    middle = sorted(rate.samples, reverse=True)[len(rate.samples) // 2]
    assert middle == pytest.approx(credited / (rate.step_seconds + setup / 10))
    assert elapsed >= rate.step_seconds


@pytest.mark.parametrize(
    ("grid", "ranks"), [(BRICK, (1, 1, 1)), (CUBE, (3, 1, 1)), (CUBE, (2, 2, 1))]
)
def test_both_forms_have_hpcgs_reference_residual_and_rating(programs, grid, ranks):
    definition = Definition(list(grid.values()), ranks)
    reduction = definition.reduction()
    for name, ordering in (("cg", "reference"), ("cg-stand-in", "colours")):
        printed = run(programs[name], [grid], math.prod(ranks))
        assert_right(printed)
        [line] = printed.cases
        assert line.notes["ordering"] == ordering
        assert line.notes["process_grid"] == "x".join(map(str, ranks))
        assert_follows_hpcg(line, definition, reduction)


def test_ranks_meet_at_faces_edges_and_corners(programs):
    assert_right(run(programs["cg"], [CUBE], ranks=8))


def test_threads_share_the_rows_of_a_colour(programs):
    printed = run(programs["cg"], [CUBE], 1, OMP_NUM_THREADS="2", OMP_WAIT_POLICY="passive")
    assert_right(printed)
    assert printed.cases[0].notes["ordering"] == "colours"


def test_messages_staged_and_direct_give_the_same_solve(programs):
    printed = run(programs["cg-stand-in"], [CUBE, CUBE | {"direct": "yes"}], ranks=2)
    assert_right(printed)
    assert printed.cases[0].checks == printed.cases[1].checks


def test_each_check_catches_its_planted_mistake(programs):
    printed = run(programs["cg-stand-in"], [CUBE | {"fault": name} for name in FAULTS], ranks=2)
    for name, line in zip(FAULTS, printed.cases, strict=True):
        assert name in failed_checks(line)


def test_a_grid_that_cannot_be_halved_is_refused(programs):
    [line] = run(programs["cg"], [CUBE | {"ny": 20}], ranks=1).cases
    assert "multiples of 8" in line.error


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("ranks", [(1, 1, 1), (2, 1, 1), (2, 2, 1)])
def test_ranks_that_share_a_gpu_follow_hpcg(on_gpu, ranks):
    printed = run(on_gpu, [BRICK], math.prod(ranks))
    assert_right(printed)
    definition = Definition(list(BRICK.values()), ranks)
    assert_follows_hpcg(printed.cases[0], definition, definition.reduction())


@pytest.mark.gpu
@needs_gpu
def test_the_gpu_stays_within_its_arrays(on_gpu):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    assert_right(run(on_gpu, [CUBE], 1, under=["compute-sanitizer", "--error-exitcode", "9"]))
