from shakedown.measure.recipes import DISK, OutsideCase, Recipe
from shakedown.plan.sizing import UnsuitableError


def recipe(case: OutsideCase) -> Recipe:
    here, files = len(case.slots), int(case.params["files"])
    if files < here:
        raise UnsuitableError("it has fewer files than ranks")
    size = str(int(case.params["volume"]) // files)
    data = ["-n", str(files // here), "-w", size, "-e", size, "-X", "-G", str(case.seed % 2**30)]
    stride = ["-N", str(here)] if case.ranks > here else []
    how = ["-a", "POSIX", "--posix.odirect", "-F", "-u", *stride]
    return Recipe([case.program, *how, *data, "-d", f"{DISK}/mdtest"])
