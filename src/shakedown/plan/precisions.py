"""Which devices have the arithmetic of each precision that networks are trained in."""

from shakedown.plan.sizing import Target, UnsuitableError

_OLDEST_GPU = {"fp16": 7.0, "tf32": 8.0, "bf16": 8.0, "fp8": 8.9}
_CPU_FEATURES = {
    "bf16": {"avx512_bf16", "amx_bf16", "bf16"},
    "fp16": {"avx512_fp16", "amx_fp16", "asimdhp"},
}


def check_precision(precision: str, target: Target) -> None:
    if precision == "fp32":
        return
    if target.gpu:
        least = _OLDEST_GPU[precision]
        if float(target.gpu.compute_capability or least) < least:
            raise UnsuitableError(f"{precision} needs a GPU of compute capability {least}")
    elif precision not in _CPU_FEATURES:
        raise UnsuitableError(f"{precision} is a format of GPUs")
    elif not _CPU_FEATURES[precision] & set(target.machine.cpu.features):
        raise UnsuitableError(f"this processor has no {precision} arithmetic")
