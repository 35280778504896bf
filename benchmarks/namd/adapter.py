import re

from shakedown.measure.recipes import Check, OutsideCase, Recipe

_CORES_A_GPU = 8


def recipe(case: OutsideCase) -> Recipe:
    configuration = case.input_file(".namd", ".conf")
    if case.group.toolchain.mpi:  # an SMP build gives one thread of each rank to communication
        options = ["+ppn", str(case.threads - 1)] if case.threads > 1 else []
    elif case.gpus:
        options = _threads_beside_gpus(case, configuration)
    else:
        options = [f"+p{case.threads}"]
    if case.gpus:
        options += ["+devices", ",".join(map(str, range(case.gpus_per_node)))]
    return Recipe([case.program, *options, configuration])


def _threads_beside_gpus(case: OutsideCase, configuration: str) -> list[str]:
    """For a multicore build, which deals its threads out to the devices in order."""
    free, gpus = list(case.slots[0].cpus), case.gpus_per_node
    each = max(1, min(_CORES_A_GPU, len(free) // gpus))
    counts = [each] * gpus
    options = []
    if gpus > 1 and _is_resident_with_pme(case, configuration):
        # The first GPU does all of PME, so it gets fewer threads: 7, 5 or 1 on 2, 4 or 8 GPUs.
        counts[0] = max(1, each - (gpus - 1) * each // _CORES_A_GPU)
        options += ["+pmepes", str(counts[0])]
    if sum(counts) <= len(free):
        near = {gpu.uuid: set(gpu.near_cpus) for gpu in case.machine.gpus}
        chosen = []
        for uuid, count in zip(case.gpus, counts, strict=True):
            beside = [cpu for cpu in free if cpu in near[uuid]]
            chosen += [*beside, *(cpu for cpu in free if cpu not in beside)][:count]
            free = [cpu for cpu in free if cpu not in chosen]
        options += ["+setcpuaffinity", "+pemap", ",".join(map(str, chosen))]
    return [f"+p{sum(counts)}", *options]


def _is_resident_with_pme(case: OutsideCase, configuration: str) -> bool:
    file = case.dataset_folder / configuration
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    return all(
        re.search(rf"^[ \t]*(?:{key})[ \t=]+(?:on|yes|true)\b", text, re.I | re.M)
        for key in ("GPUresident|CUDASOAintegrate", "PME")
    )


def checks(case: OutsideCase, log: str) -> list[Check]:
    bound = set(re.findall(r"binding to CUDA device (\d+)", log))
    if not (case.gpus and bound):
        return []
    error = abs(len(bound) - case.gpus_per_node)
    return [Check("the number of GPUs that it used", error, 0, of_setup=True)]
