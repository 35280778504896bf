from shakedown.measure.recipes import DISK, OutsideCase, Recipe
from shakedown.plan.sizing import UnsuitableError


def recipe(case: OutsideCase) -> Recipe:
    mebibytes = int(case.params["volume"]) // len(case.slots) // 2**20
    if not mebibytes:
        raise UnsuitableError("its volume gives a rank less than 1 MiB")
    # Random data, or a file system that compresses would seem faster than it is.
    data = [
        "-t",
        "1m",
        "-b",
        f"{mebibytes}m",
        "-l",
        "random",
        "-G",
        str(case.seed % 2**30 + 1),
    ]
    how = ["-a", "POSIX", "--posix.odirect", "-F", "-e", "-C", "-w", "-r", "-R"]
    return Recipe([case.program, *how, *data, "-o", f"{DISK}/ior"])
