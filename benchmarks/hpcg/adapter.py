from shakedown.measure.recipes import OutsideCase, Recipe
from shakedown.plan.nvidia_image import VARIABLES, affinity_options, script_of

_DAT = "hpcg.dat"


def recipe(case: OutsideCase) -> Recipe:
    params, toolchain = case.params, case.group.toolchain
    grid = f"{params['nx']} {params['ny']} {params['nz']}"
    files = {_DAT: f"HPCG's input\nwritten by Shakedown\n{grid}\n{params['duration']}\n"}
    script = script_of(toolchain.supplied, toolchain.device, "hpcg")
    if not script:
        return Recipe([case.program], files)
    options = ["--dat", _DAT, *affinity_options(case.slots, case.machine)]
    return Recipe([script, *options], files, variables=VARIABLES)
