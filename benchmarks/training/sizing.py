from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.precisions import check_precision
from shakedown.plan.sizing import Needs, Target, UnsuitableError

_BATCH_CAP = 8192  # beyond it, ResNet-50 is known to train less well
_SMOKE_PIXELS = 80
_MAX_LOADERS = 32  # each holds batches in memory, and lengthens the warm-up
# The usual side of an image, and the least that the network takes.
_PIXELS = {"resnet50": (224, 33), "inception3": (299, 75)}
# Of one image of the usual size: the operations of a step, and its activations in fp32.
_FLOPS = {"resnet50": 25e9, "inception3": 35e9}
_BYTES = {"resnet50": 85e6, "inception3": 95e6}
_FIXED_BYTES = 10**9
# Low, since they set the time limit.
_FLOPS_A_CORE, _FLOPS_A_GPU = 3e10, 1e13
_START_SECONDS, _SCAN_SECONDS, _STAGING_SECONDS = 10, 60, 300
_COMPILING_SECONDS = {"eager": 0, "tuned": 400}
_STEPS_THAT_A_PLAN_COUNTS = 7


def expand(params: Params, machine: Machine) -> list[Params]:
    on_cpu, own = params["device"] == "cpu", dict(params)
    if own["precision"] == "auto":
        own["precision"] = "fp32" if on_cpu else "fp16"
    if on_cpu:
        own.setdefault("threads", "all")
    if own["dataset"] == "synthetic":
        for name in ("storage", "prefetch", "loaders"):
            own.pop(name, None)
    return [own]


def needs(params: Params, target: Target) -> Needs:
    check_precision(str(params["precision"]), target)
    model, batch = str(params["model"]), _batch(params, target)
    usual, least = _PIXELS[model]
    pixels = int(params.get("pixels", _SMOKE_PIXELS if target.size == "smoke" else usual))
    if pixels < least:
        raise UnsuitableError(f"{model} needs images of at least {least} pixels")
    mode = _mode(params, target)
    resolved: Params = {"batch": batch, "global_batch": batch * target.ranks}
    resolved |= {"pixels": pixels, "mode": mode}
    if params["dataset"] != "synthetic":
        # A GPU's cores have nothing else to do, and a CPU's must train.
        spare = target.threads - 1 if target.gpu else target.threads // 16
        resolved["loaders"] = params.get("loaders", max(1, min(spare, _MAX_LOADERS)))

    images = batch * (pixels / usual) ** 2
    speed = _FLOPS_A_GPU if target.gpu else _FLOPS_A_CORE * target.threads
    step = images * _FLOPS[model] / speed
    set_up = _START_SECONDS + _COMPILING_SECONDS.get(mode, 120) + _data_seconds(params, target)
    # PyTorch reports a full GPU, so a doubtful batch is tried. A full host would kill the job.
    width = 0.5 if params["precision"] in ("fp16", "bf16") else 1
    return Needs(
        resolved,
        memory_bytes=int(
            _FIXED_BYTES + images * _BYTES[model] * width * (0.7 if target.gpu else 1.3)
        ),
        step_seconds=2 * step + set_up / _STEPS_THAT_A_PLAN_COUNTS,
    )


def _batch(params: Params, target: Target) -> int:
    """Of one rank."""
    if isinstance(params["batch"], int):
        batch = params["batch"]
    elif target.size == "smoke":
        batch = 4
    else:
        # By the fp32 need, so that a device has one batch for every precision.
        most = 256 if target.gpu else 64
        batch = target.halved_to_fit(most, int(1.3 * _BYTES[str(params["model"])]))
    cap = int(params.get("batch_cap", _BATCH_CAP))
    total = min(cap, batch * (target.ranks if params["scaling"] == "weak" else 1))
    if total < 2 * target.ranks:
        why = f"batch_cap allows {cap}" if total == cap else f"the batch has {total}"
        raise UnsuitableError(
            f"batch normalisation needs 2 images a rank, which is {2 * target.ranks}, and {why}"
        )
    return total // target.ranks


def _mode(params: Params, target: Target) -> str:
    """`auto` is left to the program, which alone knows whether it can compile."""
    if params.get("mode") == "graphed" and not target.gpu:
        raise UnsuitableError("CUDA graphs need a GPU")
    return str(params.get("mode", "auto" if target.gpu and target.size != "smoke" else "eager"))


def _data_seconds(params: Params, target: Target) -> float:
    if params["dataset"] == "synthetic" or target.size == "smoke":
        return 0
    return _SCAN_SECONDS + (_STAGING_SECONDS if params["storage"] == "shm" else 0)
