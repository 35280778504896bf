from collections.abc import Mapping

from shakedown.measure.recipes import DISK, OutsideCase, Recipe

_LARGE, _SMALL, _MOST_CREATORS = 2**20, 4096, 16
_ALWAYS = {
    "output-format": "json",
    "directory": f"{DISK}/",  # fio takes a link only with the slash
    "thread": 1,
    "group_reporting": 1,
    "direct": 1,
    "fallocate": "none",
    "verify": "crc32c",
    "verify_fatal": 1,
    "verify_state_save": 0,
}
# A job that reads checks each block as it arrives, so one that writes need not read again.
_WRITING = {"rw": "write", "do_verify": 0}
_READING = {"rw": "read", "allow_file_create": 0}


def recipe(case: OutsideCase) -> Recipe:
    operation, files = str(case.params["operation"]), int(case.params["files"])

    def fio(job: str, *settings: Mapping[str, object]) -> list[str]:
        options = {"name": job, "filename_format": f"fio.{case.node}/$jobnum.$filenum"} | _ALWAYS
        options |= {name: value for own in settings for name, value in own.items()}
        return [case.program, *(f"--{name}={value}" for name, value in options.items())]

    if operation == "create":
        jobs = min(case.threads, _MOST_CREATORS, files)
        small = {"numjobs": jobs, "nrfiles": files // jobs, "filesize": _SMALL, "bs": _SMALL}
        in_turn = {"ioengine": "psync", "openfiles": 1, "file_service_type": "sequential"}
        creating = fio(operation, small, in_turn, _WRITING, {"create_on_open": 1})
        return Recipe(creating, after=fio("verify", small, in_turn, _READING))
    size = int(case.params["volume"]) // files // _LARGE * _LARGE
    large = {"numjobs": files, "size": size, "bs": _LARGE, "ioengine": "libaio", "iodepth": 8}
    large |= {"verify_interval": _SMALL} if operation == "randread" else {}
    writing = large | _WRITING | {"end_fsync": 1}
    if operation == "write":
        return Recipe(fio(operation, writing), after=fio("verify", large, _READING))
    timed = {"time_based": 1, "runtime": f"{round(1000 * case.group.seconds)}ms"}
    random = {"rw": "randread", "bs": _SMALL, "iodepth": 32} if operation == "randread" else {}
    return Recipe(fio(operation, large, _READING, timed, random), before=fio("prepare", writing))
