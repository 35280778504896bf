from shakedown.measure.recipes import OutsideCase, Recipe


def recipe(case: OutsideCase) -> Recipe:
    gpus = ",".join(str(gpu.index) for gpu in case.machine.gpus if gpu.uuid in case.gpus)
    # The host engine runs the tests, and dcgmi warns if our variable differs from that one's.
    plain = ["env", "-u", "CUDA_VISIBLE_DEVICES", case.program]
    return Recipe([*plain, "diag", "-r", str(case.params["level"]), "-i", gpus, "-j"])
