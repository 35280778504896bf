from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, given_count, io_seconds

_VOLUME = {"smoke": 2**24, "full": 2**36}


def expand(params: Params, machine: Machine) -> list[Params]:
    return [{"ranks": "all"} | params]


def needs(params: Params, target: Target) -> Needs:
    files = target.ranks // target.nodes
    volume = given_count(params, "volume") or max(_VOLUME.get(target.size, 2**33), files * 2**20)
    seconds = io_seconds(target, 2 * volume, files)
    return Needs({"files": files, "volume": volume}, step_seconds=seconds)
