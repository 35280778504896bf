import math
import re
from pathlib import Path

from shakedown.measure.recipes import Check, OutsideCase, Recipe
from shakedown.plan.sizing import UnsuitableError

_CAVITY = Path(__file__).with_name("cavity")


def recipe(case: OutsideCase) -> Recipe:
    if case.dataset:
        files, solver, prepare = {}, _solver_of(case.dataset), []
    else:
        paths = (path for path in sorted(_CAVITY.rglob("*")) if path.is_file())
        files = {str(path.relative_to(_CAVITY)): path.read_text() for path in paths}
        side = round(int(case.params["cells"]) ** (1 / 3))
        files["system/size"] = f"side {side};\niterations {case.params['steps']};\n"
        solver, prepare = "simpleFoam", [[case.beside_program("blockMesh")]]
    if case.ranks == 1:
        return Recipe([case.beside_program(solver)], files, prepare)
    header = "FoamFile { format ascii; class dictionary; object decomposeParDict; }"
    parts = f"{header}\nnumberOfSubdomains {case.ranks};\nmethod scotch;\n"
    prepare.append([case.beside_program("decomposePar"), "-force"])
    command = [case.beside_program(solver), "-parallel"]
    # The package looks for its MPI layer in the wrong folder, and finds a serial dummy.
    layer = {"LD_PRELOAD": f"{case.prefix}/lib/mpich-3.3/libPstream.so"} if case.prefix else {}
    return Recipe(command, files | {"system/decomposeParDict": parts}, prepare, variables=layer)


def _solver_of(dataset: Path) -> str:
    control = dataset / "system/controlDict"
    named = control.is_file() and re.search(r"^\s*application\s+(\w+);", control.read_text(), re.M)
    if not named:
        raise UnsuitableError(f"{control} must exist, and name its application")
    return named[1]


def checks(case: OutsideCase, log: str) -> list[Check]:
    def printed(pattern: str) -> list[float]:
        return [float(number) for number in re.findall(pattern, log)] or [math.nan]

    # ExecutionTime is processor time. Ranks that sleep as they wait would make it too short.
    busy, clock = printed(r"ExecutionTime = (\S+) s")[-1], printed(r"ClockTime = (\S+) s")[-1]
    what = "the time that ExecutionTime left out, in s"
    found = [Check(what, clock - busy, 3 + 0.05 * clock, of_setup=True)]
    if case.dataset:
        return found
    for field in ("Ux", "p"):
        residuals = printed(rf"Solving for {field}, Initial residual = ([^,]+),")
        found.append(Check(f"the last residual of {field}", residuals[-1] / residuals[0], 0.2))
    leaks = printed(r"continuity errors : sum local = ([^,]+),")
    return [*found, Check("the continuity error", leaks[-1], 1e-2)]
