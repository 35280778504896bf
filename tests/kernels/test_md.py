"""The liquid moves as an independent one does, on any ranks, and wrong physics is caught."""

import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kernels.building import assert_right, build, failed_checks, run
from shakedown.config.benchmarks import load_benchmarks

pytestmark = pytest.mark.slow

# Three ranks get parts that are one cell wide.
SMALL = {"atoms": 864, "setting": "lammps"}
BOTH = [SMALL, {"atoms": 500, "setting": "hoomd"}]
STATE = ("temperature", "potential_energy", "pressure")


def state_at(step, line):
    return [line.notes[f"{name}_at_step_{step}"] for name in STATE]


def assert_same_liquids(printed, expected):
    assert_right(printed)
    for line, other in zip(printed.cases, itertools.cycle(expected.cases)):
        assert state_at(100, line) == pytest.approx(state_at(100, other), rel=0, abs=1e-10)


def like_a_gpu(folder):
    original = load_benchmarks()["md"]
    copy = Path(shutil.copytree(original.folder, folder / "md-like-a-gpu"))
    shutil.copy(Path(__file__).with_name("md_like_a_gpu.cpp"), copy / "cpu.cpp")
    return replace(original, folder=str(copy))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return build("cpu", [load_benchmarks()["md"], like_a_gpu(tmp_path_factory.mktemp("md"))])


@pytest.fixture(scope="module")
def one_rank(programs):
    return run(programs["md"], BOTH, 1)


def split_mix(seed, index):
    bits = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> shift) * factor % 2**64
    return bits ^ bits >> 31


def plain_liquid(cells):
    """in.lj for 100 steps by textbook velocity Verlet, with nearest images and no cells."""
    spacing, dt = (4 / 0.8442) ** (1 / 3), 0.005
    sites = [site[::-1] for site in np.ndindex(*[2 * cells] * 3) if sum(site) % 2 == 0]
    x, atoms, box = np.array(sites) * spacing / 2, len(sites), cells * spacing
    bits = np.array([split_mix(split_mix(1, 0), i) for i in range(3 * atoms)], np.uint64)
    v = bits.view(np.int64).reshape(atoms, 3).astype(float)
    v -= v.mean(axis=0)
    v *= np.sqrt(1.44 * (3 * atoms - 3) / (v**2).sum())

    def apart(i, j):
        between = x[i] - x[j]
        between -= box * np.round(between / box)
        return between, (between**2).sum(axis=1)

    force, every_pair = np.zeros_like(x), np.triu_indices(atoms, 1)
    for step in range(101):
        if step:
            v += dt / 2 * force
            x += dt * v
        if step % 20 == 0:
            listed = apart(*every_pair)[1] < 2.8**2
            i, j = (ends[listed] for ends in every_pair)
        between, r2 = apart(i, j)
        r6 = np.where(r2 < 2.5**2, r2**-3, 0)
        virial = 48 * r6**2 - 24 * r6
        pulls = (between * (virial / r2)[:, None]).T
        force = np.array([np.bincount(i, f, atoms) - np.bincount(j, f, atoms) for f in pulls]).T
        if step:
            v += dt / 2 * force
    twice_kinetic = (v**2).sum()
    return [
        twice_kinetic / (3 * atoms - 3),
        4 * (r6**2 - r6).sum() / atoms,
        (twice_kinetic + virial.sum()) / (3 * box**3),
    ]


def test_it_follows_an_independent_integrator(one_rank):
    assert_right(one_rank)
    assert state_at(100, one_rank.cases[0]) == pytest.approx(plain_liquid(6), rel=0, abs=1e-10)


def test_32000_atoms_give_the_table_in_the_log_of_lammps(programs):
    (line,) = run(programs["md"], [{"atoms": 32000, "setting": "lammps"}], 1).cases
    assert state_at(0, line) == pytest.approx([1.44, -6.7733681, -5.0197073], rel=0, abs=5e-8)
    # Its velocities are other random numbers.
    assert state_at(100, line)[:2] == pytest.approx([0.7574531, -5.7585055], abs=0.015)
    rate, steps = (line.metrics[name].samples[0] for name in ("rate", "step_rate"))
    assert rate == pytest.approx(32000 * steps)
    force = line.metrics["force_rate"]
    flops_an_atom = force.samples[0] * 1e9 * force.step_seconds / 32000
    assert flops_an_atom == pytest.approx(8 * 76 + 13 * 55, rel=0.03)


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_any_number_of_ranks_gives_the_same_liquid(programs, one_rank, ranks):
    assert_same_liquids(run(programs["md"], BOTH, ranks), one_rank)


def test_threads_give_the_same_liquid(programs, one_rank):
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    assert_same_liquids(run(programs["md"], BOTH, 1, **threads), one_rank)


def test_the_gpus_way_gives_the_same_liquid_by_every_route(programs, one_rank):
    cases = [case | {"route": route} for route in ("staged", "direct", "queued") for case in BOTH]
    assert_same_liquids(run(programs["md-like-a-gpu"], cases[:-1], 4), one_rank)


def test_each_planted_fault_fails_its_check(programs):
    faults = {
        "stale ghosts": "momentum conserved",
        "lost atom": "atoms conserved",
        "short cutoff": "the forces",
        "no thermostat": "energy conserved while melting",
    }
    cases = [BOTH[fault == "no thermostat"] | {"fault": fault} for fault in faults]
    for line in run(programs["md-like-a-gpu"], cases, 1).cases:
        assert faults[line.params["fault"]] in failed_checks(line), line


def test_cases_that_cannot_run_say_why(programs):
    cases = [SMALL | {"atoms": 865}, SMALL | {"atoms": 4}, SMALL | {"halo": "nccl"}]
    ragged, tiny, nccl = run(programs["md"], cases, 1).cases
    assert "865 is not" in ragged.error
    assert "4 atoms are too few for 1x1x1 ranks" in tiny.unsupported
    assert "between GPUs" in nccl.unsupported
