from shakedown.model import Params
from shakedown.plan.dense_solve import (
    MATRIX_SHARE,
    block_size,
    largest_order,
    largest_share,
    operations,
    process_grid,
)
from shakedown.plan.nvidia_image import check_supported, script_of
from shakedown.plan.sizing import Needs, Target, Trial, UnsuitableError, given_count

# Of the host's memory at the standard size: enough to come near the full rate, in minutes.
_STANDARD_SHARE = 0.2
_SMALL_BLOCKS = 6  # along the grid's longer side, for each of its ranks
# Low, since they set the time limit: a netlib HPL may have the reference BLAS.
_FLOPS_A_CORE, _FLOPS_A_GPU = 5e9, 5e12
_NO_NVSHMEM = "add the variant no-nvshmem to the experiment, which runs HPL without NVSHMEM"


def needs(params: Params, target: Target) -> Needs:
    check_supported(target, "hpl")
    is_nvidias = bool(script_of(target.supplied, str(params["device"]), "hpl"))
    nb = given_count(params, "nb") or _block_size(target)
    p, q = process_grid(
        target.ranks, given_count(params, "p"), given_count(params, "q"), tall=is_nvidias
    )
    small = nb * _SMALL_BLOCKS * max(p, q)
    n = given_count(params, "n") or _order(params, target, nb, small)
    if is_nvidias:
        n = max(nb, n // nb * nb)  # as it would itself
    resolved: Params = {"n": n, "nb": nb, "p": p, "q": q}
    resolved["precision"] = _precision(params, target, is_nvidias)
    small = min(small, largest_order(target.memory_bytes or 2**30, target.ranks, nb, 0.05))
    speed = _FLOPS_A_GPU if target.gpu else _FLOPS_A_CORE * target.threads
    return Needs(
        resolved,
        memory_bytes=8 * largest_share(n, nb, p) * largest_share(n, nb, q),
        step_seconds=20 + operations(n) / speed / target.ranks,
        trial=Trial({"n": small}, _NO_NVSHMEM * is_nvidias) if n >= 2 * small else None,
    )


def _block_size(target: Target) -> int:
    is_tiny = target.size == "smoke" and not target.gpu
    return 64 if is_tiny else block_size(target.machine.cpu, target.gpu)


def _order(params: Params, target: Target, nb: int, small: int) -> int:
    if "memory_share" in params:
        share = float(params["memory_share"])
        if not 0 < share < 1:
            raise UnsuitableError("memory_share must be between 0 and 1")
    elif target.size == "smoke":
        return 2 * small
    else:
        share = _STANDARD_SHARE if target.size == "standard" and not target.gpu else MATRIX_SHARE
    return largest_order(target.memory_bytes, target.ranks, nb, share)


def _precision(params: Params, target: Target, is_nvidias: bool) -> str:
    if params.get("emulation") != "on":
        return "fp64"
    # Elsewhere it would run native fp64 under this label.
    if not (is_nvidias and target.gpu and float(target.gpu.compute_capability or 0) >= 10):
        raise UnsuitableError("only NVIDIA's HPL emulates fp64, and only on Blackwell")
    return "emulated-fp64"
