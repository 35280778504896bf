from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, UnsuitableError, given_count, io_seconds

_VOLUME = {"smoke": 2**24, "full": 2**36}
_FILES = {"smoke": 256, "full": 2**16}
_SMALL_FILE, _MOST_STREAMS, _MOST_LARGE_FILES = 4096, 16, 256
_READING_SECONDS = {"smoke": 0.3, "full": 30}


def expand(params: Params, machine: Machine) -> list[Params]:
    unused = "volume" if params["operation"] == "create" else None
    return [{name: value for name, value in params.items() if name != unused}]


def needs(params: Params, target: Target) -> Needs:
    if params["operation"] == "create":
        files = given_count(params, "files") or _FILES.get(target.size, 2**13)
        resolved: Params = {"files": files, "volume": files * _SMALL_FILE}
        return Needs(resolved, step_seconds=io_seconds(target, 0, files))
    files = given_count(params, "files") or min(target.threads, _MOST_STREAMS)
    volume = given_count(params, "volume") or _VOLUME.get(target.size, 2**33)
    if files > min(_MOST_LARGE_FILES, volume // 2**20):
        raise UnsuitableError(f"it takes at most {_MOST_LARGE_FILES} files, of at least 1 MiB each")
    reading = 0 if params["operation"] == "write" else _READING_SECONDS.get(target.size, 5)
    seconds = reading + io_seconds(target, volume if reading else 2 * volume, files)
    return Needs({"files": files, "volume": volume}, step_seconds=seconds)
