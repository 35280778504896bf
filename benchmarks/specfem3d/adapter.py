import math
import re

from shakedown.measure.recipes import OutsideCase, Recipe
from shakedown.plan.sizing import UnsuitableError

_PARAMETERS, _MESH_PARAMETERS = "DATA/Par_file", "DATA/meshfem3D_files/Mesh_Par_file"
_DATABASES = "OUTPUT_FILES/DATABASES_MPI"


def recipe(case: OutsideCase) -> Recipe:
    """The databases depend on the number of ranks, so they are made for each."""
    if not (case.dataset and (case.dataset / _PARAMETERS).is_file()):
        raise UnsuitableError(f"the dataset must be a folder that holds {_PARAMETERS}")

    settings: dict[str, object] = {"NPROC": case.ranks, "LOCAL_PATH": f"./{_DATABASES}"}
    settings["GPU_MODE"] = ".true." if case.gpus_per_node else ".false."
    if "steps" in case.params:
        settings["NSTEP"] = case.params["steps"]
    files = {_PARAMETERS: _with((case.dataset / _PARAMETERS).read_text(), settings)}
    prepare, together = [["mkdir", "-p", _DATABASES]], []
    if meshes := sorted(case.dataset.glob("MESH*/mesh_file")):
        mesh = meshes[0].parent.name
        prepare.append([case.beside_program("xdecompose_mesh"), str(case.ranks), mesh, _DATABASES])
    elif (case.dataset / _MESH_PARAMETERS).is_file():
        text = (case.dataset / _MESH_PARAMETERS).read_text()
        grid = _mesher_grid(text, case.ranks) | {"LOCAL_PATH": f"./{_DATABASES}"}
        files[_MESH_PARAMETERS] = _with(text, grid)
        together.append([case.beside_program("xmeshfem3D")])
    else:
        raise UnsuitableError(f"the dataset has neither MESH*/mesh_file nor {_MESH_PARAMETERS}")
    together.append([case.beside_program("xgenerate_databases")])
    return Recipe([case.program], files, prepare, prepare_on_all_ranks=together)


def _with(text: str, settings: dict[str, object]) -> str:
    for name, value in settings.items():
        text, found = re.subn(rf"^({name}\s*=\s*)\S+", rf"\g<1>{value}", text, flags=re.M)
        if not found:
            raise UnsuitableError(f"the dataset's parameter file has no {name}")
    return text


def _mesher_grid(text: str, ranks: int) -> dict[str, object]:
    """The squarest that gives each rank the same number of elements."""
    sides = dict(re.findall(r"^NEX_(XI|ETA)\s*=\s*(\d+)", text, re.M))
    along, across = int(sides.get("XI", 1)), int(sides.get("ETA", 1))
    fitting = [
        first
        for first in range(1, ranks + 1)
        if ranks % first == 0 and along % first == 0 and across % (ranks // first) == 0
    ]
    if not fitting:
        raise UnsuitableError(f"its {along} × {across} elements do not divide among {ranks} ranks")
    first = min(fitting, key=lambda first: abs(math.log(first * first / ranks)))
    return {"NPROC_XI": first, "NPROC_ETA": ranks // first}
