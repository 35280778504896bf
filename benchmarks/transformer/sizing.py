from typing import NamedTuple

from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.precisions import check_precision
from shakedown.plan.sizing import Needs, Target, UnsuitableError, given_count


class Model(NamedTuple):
    width: int
    hidden: int
    kv_heads: int  # of 128 values, as are the queries' heads
    layers: int
    vocabulary: int

    @property
    def layer(self) -> int:
        return self.width * (2 * self.width + 256 * self.kv_heads + 3 * self.hidden)

    @property
    def table(self) -> int:
        """The weights of the embedding, and as many of the last product."""
        return self.width * self.vocabulary

    @property
    def weights(self) -> int:
        return self.layers * self.layer + 2 * self.table

    @property
    def activations(self) -> int:
        """The values that a layer keeps of a token in eager mode, which needs the most."""
        return 12 * self.width + 4 * self.hidden


MODELS = {
    "2m": Model(256, 768, 1, 2, 1024),
    "30m": Model(512, 1536, 2, 7, 8192),
    "400m": Model(1536, 4096, 4, 12, 32000),
    "1.7b": Model(4096, 14336, 32, 6, 32000),
    "8b": Model(4096, 14336, 8, 32, 128256),
    "30b": Model(6144, 21504, 8, 60, 128256),
    "70b": Model(8192, 28672, 8, 80, 128256),
    "400b": Model(16384, 53248, 8, 126, 128256),
}
_CONTEXTS = {"training": 4096, "inference": 1024}
_SHORT_CONTEXTS = {"2m": 64, "30m": 256}
_AUTOMATIC = {"training": ["1.7b", "400m"], "inference": ["8b", "1.7b", "400m"]}
_SERVED_BATCHES = {"cpu": [1, 8], "gpu": [1, 8, 64]}
_TRAINED_BATCH = 4
_USUAL_SHARDS = 64  # further ranks hold more copies, or each gather would cross the whole fabric
_MEMORY_SHARE = 0.8
_FIXED_BYTES = 10**9
_PROMPT_TOKENS_AT_ONCE = 16384
# Low, since they set the time limit.
_FLOPS_A_CORE, _FLOPS_A_GPU, _FP32_FLOPS_A_GPU = 2e10, 2e14, 1e13
_START_SECONDS, _STEPS_OF_CHECKS, _STEPS_THAT_A_PLAN_COUNTS = 20, 15, 7


def expand(params: Params, machine: Machine) -> list[Params]:
    """The model is chosen here, so that machines which get different ones share no case."""
    own, gpus = dict(params), machine.gpus if params["device"] == "gpu" else []
    if own["device"] == "cpu" and "ranks" not in own:
        own.setdefault("threads", "all")
    if own["precision"] == "auto":
        has_bf16 = gpus and all(float(gpu.compute_capability or 8) >= 8 for gpu in gpus)
        own["precision"] = "bf16" if has_bf16 or (own["device"] == "gpu" and not gpus) else "fp32"
    if own["model"] == "auto":
        memory = _MEMORY_SHARE * min((gpu.memory_bytes or 0 for gpu in gpus), default=0)
        fitting = (name for name in _AUTOMATIC[str(own["task"])] if _least(name, own) <= memory)
        own["model"] = next(fitting, "30m")
    if own["task"] == "training":
        return [own]
    own.pop("shards", None)
    batches = _SERVED_BATCHES[str(own["device"])] if own["batch"] == "auto" else [own["batch"]]
    return [own | {"batch": batch} for batch in batches]


def needs(params: Params, target: Target) -> Needs:
    precision, name, task = (str(params[key]) for key in ("precision", "model", "task"))
    check_precision(precision, target)
    model, size = MODELS[name], _value_bytes(params)
    context = int(params.get("context", _SHORT_CONTEXTS.get(name, _CONTEXTS[task])))
    if context < 2:
        raise UnsuitableError("a context needs at least 2 tokens")
    resolved: Params = {**model._asdict(), "weights": model.weights, "context": context}
    resolved["mode"] = _mode(params, target)
    if task == "training":
        batch, shards, recompute = _arrangement(params, model, context, target)
        memory = _training_bytes(model, batch * context, size, shards, recompute)
        resolved |= {"shards": shards, "recompute": "on" if recompute else "off"}
    else:
        batch = _of_one_rank(int(params["batch"]), params, target)
        memory = _inference_bytes(model, batch, context, size)
    if precision == "fp8" and task == "inference":
        raise UnsuitableError("fp8 is for training; inference has bf16 and fp32")
    if precision == "fp8" and batch * context % 16:
        raise UnsuitableError("fp8 needs a multiple of 16 tokens in a rank's batch")
    resolved |= {"batch": batch, "global_batch": batch * target.ranks}

    on_gpu = _FP32_FLOPS_A_GPU if precision == "fp32" else _FLOPS_A_GPU
    speed = on_gpu if target.gpu else _FLOPS_A_CORE * target.threads
    forward = 2 * (model.weights + model.layers * model.width * context) * batch * context / speed
    step, checks = (3 * forward, _STEPS_OF_CHECKS) if task == "training" else (forward, 1)
    set_up = _START_SECONDS + checks * step
    return Needs(resolved, memory, step + set_up / _STEPS_THAT_A_PLAN_COUNTS)


def _value_bytes(params: Params) -> int:
    return 4 if params["precision"] == "fp32" else 2


def _least(name: str, params: Params) -> int:
    """The bytes that one device needs for one sequence of the usual length."""
    model, size, context = MODELS[name], _value_bytes(params), _CONTEXTS[str(params["task"])]
    if params["task"] == "training":
        return _training_bytes(model, context, size, 1, recompute=True)
    return _inference_bytes(model, 1, context, size)


def _training_bytes(model: Model, tokens: int, size: int, shards: int, recompute: bool) -> int:
    state = 16 * model.weights // shards  # the weight, its gradient and two moments, in fp32
    # The weights in use and, when sharded, whole gradients on their way to be reduced.
    gathered = size * (model.table + 2 * model.layer) + 10 * max(model.table, model.layer)
    kept = model.activations + (model.layers - 1) * (
        model.width if recompute else model.activations
    )
    in_use = gathered if shards > 1 else 2 * model.weights
    return _FIXED_BYTES + state + in_use + tokens * (size * kept + 14 * model.vocabulary)


def _inference_bytes(model: Model, batch: int, context: int, size: int) -> int:
    cache = batch * context * model.layers * 256 * model.kv_heads
    prompts = min(batch * context, max(context, _PROMPT_TOKENS_AT_ONCE)) * model.activations
    return _FIXED_BYTES + size * (model.weights + cache + prompts)


def _arrangement(
    params: Params, model: Model, context: int, target: Target
) -> tuple[int, int, bool]:
    """A rank's batch, the shards, and whether to compute activations again: the first that fits."""
    given, size = given_count(params, "batch"), _value_bytes(params)
    most = _TRAINED_BATCH if target.gpu or target.size == "smoke" else max(2, target.threads // 2)
    if given or params["scaling"] == "strong":
        batches = [_of_one_rank(given or most, params, target)]
    else:
        batches = [most >> halvings for halvings in range(most.bit_length())]
    choices = [
        (batch, shards, recompute)
        for recompute in (False, True)
        for shards in _shard_counts(params, target)
        for batch in batches
    ]
    for batch, shards, recompute in choices:
        needed = _training_bytes(model, batch * context, size, shards, recompute)
        if not target.memory_bytes or needed <= _MEMORY_SHARE * target.memory_bytes:
            return batch, shards, recompute
    return choices[-1]


def _shard_counts(params: Params, target: Target) -> list[int]:
    if shards := given_count(params, "shards"):
        if target.ranks % shards:
            raise UnsuitableError(f"{shards} shards do not divide {target.ranks} ranks")
        return [shards]
    nodes = (count for count in range(1, target.nodes + 1) if target.nodes % count == 0)
    counts = [count * target.ranks // target.nodes for count in nodes]
    usual = max((count for count in counts if count <= _USUAL_SHARDS), default=0)
    return [count for count in counts if count >= usual]


def _of_one_rank(batch: int, params: Params, target: Target) -> int:
    if params["scaling"] == "weak":
        return batch
    if batch % target.ranks:
        raise UnsuitableError(f"{target.ranks} ranks cannot share {batch} sequences equally")
    return batch // target.ranks


def _mode(params: Params, target: Target) -> str:
    """`auto` is left to the program, which alone knows whether it can compile."""
    can_fuse = target.gpu and params["precision"] != "fp32"
    if params.get("mode") == "fused" and not can_fuse:
        raise UnsuitableError("the fused kernels need a GPU, and bf16 or fp8")
    return str(params.get("mode", "auto" if can_fuse and target.size != "smoke" else "eager"))
