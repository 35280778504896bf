import math
import re

from shakedown.measure.recipes import Check, OutsideCase, Recipe
from shakedown.plan.sizing import box_of

_DENSITY, _TEMPERATURE = 0.8442, 1.44
# Of the perfect lattice: the energy of an atom, and the pressure without the motion's part.
_ENERGY, _VIRIAL_PRESSURE = -6.7733681, -6.2353173
_STATE = 'print "state $(pe:%.9g) $(press:%.9g) $(etotal:%.9g)"'
_LIQUID = f"""units lj
atom_style atomic
lattice fcc {_DENSITY}
region whole block 0 {{}} 0 {{}} 0 {{}}
create_box 1 whole
create_atoms 1 box
mass 1 1.0
velocity all create {_TEMPERATURE} ${{{{seed}}}} loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neighbor 0.3 bin
neigh_modify every 20 delay 0 check no
fix motion all nve
run 0 post no
{_STATE}
run 20 post no
run {{}}
{_STATE}
"""


def recipe(case: OutsideCase) -> Recipe:
    command = [case.program, "-log", "none", "-nocite", *_acceleration(case)]
    if case.input:
        return Recipe([*command, "-in", case.input_file(".lmp", ".in", ".lammps")])
    script = _LIQUID.format(*box_of(int(case.params["atoms"]) / 4), case.params["steps"])
    seed = str(1 + case.seed % 900_000_000)
    return Recipe([*command, "-var", "seed", seed, "-in", "in.liquid"], {"in.liquid": script})


def _acceleration(case: OutsideCase) -> list[str]:
    if not case.gpus_per_node:
        return ["-sf", "omp", "-pk", "omp", str(case.threads)] if case.threads > 1 else []
    aware = "off" if case.variant.cuda_aware is False else "on"
    return [
        "-k",
        "on",
        "g",
        str(case.gpus_per_node),
        "-sf",
        "kk",
        "-pk",
        "kokkos",
        "gpu/aware",
        aware,
    ]


def checks(case: OutsideCase, log: str) -> list[Check]:
    found = []
    if case.variant.cuda_aware or case.variant.gpudirect is not None:
        turned_off = log.count("Turning off GPU-aware MPI")
        found.append(Check("GPU-aware MPI stayed on", turned_off, 0, of_setup=True))
    if case.input:
        return found
    states = [list(map(float, line.split())) for line in re.findall(r"^state (.*)", log, re.M)]
    (energy, pressure, first), (_, _, last) = states if len(states) == 2 else [[math.nan] * 3] * 2
    moving = _DENSITY * _TEMPERATURE * (1 - 1 / int(case.params["atoms"]))
    return [
        *found,
        # A site's build may compute its forces in fp32.
        Check("the energy at step 0", abs(energy / _ENERGY - 1), 1e-5),
        Check("the pressure at step 0", abs(pressure / (_VIRIAL_PRESSURE + moving) - 1), 1e-4),
        Check("the total energy", abs(last / first - 1), 0.01),
    ]
