from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, UnsuitableError, given_count, io_seconds

_FILES = {"smoke": 256, "full": 2**16}
_FILE_BYTES = 4096


def expand(params: Params, machine: Machine) -> list[Params]:
    return [{"ranks": "all"} | params]


def needs(params: Params, target: Target) -> Needs:
    if params["operation"] == "file_stat" and target.nodes == 1:
        raise UnsuitableError("one node would answer from its cache")
    files = given_count(params, "files") or _FILES.get(target.size, 2**13)
    seconds = io_seconds(target, 0, 2 * files)
    return Needs({"files": files, "volume": files * _FILE_BYTES}, step_seconds=seconds)
