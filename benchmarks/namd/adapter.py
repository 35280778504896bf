from shakedown.measure.recipes import OutsideCase, Recipe


def recipe(case: OutsideCase) -> Recipe:
    if case.group.toolchain.mpi is None:  # a multicore build
        threads = [f"+p{case.threads}"]
    else:  # an SMP build gives one thread of each rank to communication
        threads = ["+ppn", str(case.threads - 1)] if case.threads > 1 else []
    devices = ["+devices", ",".join(map(str, range(case.gpus_per_node)))]
    on_gpus = devices if case.gpus_per_node else []
    return Recipe([case.program, *threads, *on_gpus, case.input_file(".namd", ".conf")])
