from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, UnsuitableError

GPU_ELEMENTS = {"smoke": 2**26, "standard": 2**28}
# A cache keeps part of a larger array, so where it costs little we go past the rule of four.
CACHE_MULTIPLE = {"smoke": 4, "standard": 8}
AMPLE_ELEMENTS = {"smoke": 2**26, "standard": 2**26}


def needs(params: Params, target: Target) -> Needs:
    if target.gpu:
        n = target.halved_to_fit(GPU_ELEMENTS.get(target.size, 2**30), 24)
        bandwidth = 1e12
    else:
        cache = target.last_cache_bytes or 2**28
        n = max(CACHE_MULTIPLE.get(target.size, 16) * cache // 8, 2**22)
        n = min(n, AMPLE_ELEMENTS.get(target.size, 2**31), int(0.6 * target.memory_bytes / 24))
        n = max(n, 4 * cache // 8)
        bandwidth = 1e10 * min(target.threads, 16)
    if isinstance(params["n"], int):
        n = params["n"]
        if not target.gpu and 8 * n < 4 * (target.last_cache_bytes or 0):
            raise UnsuitableError("each array must be at least four times the last-level cache")
    return Needs({"n": n}, memory_bytes=24 * n, step_seconds=24 * n / bandwidth, timings=4)
