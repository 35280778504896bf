"""The ways in which PyTorch can run a step."""

from typing import Any

import torch
import torch._dynamo.utils
import torch._inductor

# Over half of a step on a GPU goes on the memory-bound kernels between convolutions. A group is
# left out where PyTorch lacks one of its names.
_GPU_OPTIONS: list[dict[str, Any]] = [
    {"realize_reads_threshold": 2},  # store a residual's gradient, not form it again for each use
    {"assert_indirect_indexing": False},  # pooling checks its own indices, four times a value
    {"max_autotune_pointwise": True},  # for the block sizes of batch normalisation's sums
    {"combo_kernels": True, "combo_kernels_pointwise_only": True},  # fewer small kernels
]


def compiled(function: Any, mode: str, *, on_gpu: bool) -> Any:
    if mode == "eager":
        return function
    options = {
        "triton.cudagraphs": on_gpu and mode != "compiled",
        "coordinate_descent_tuning": on_gpu and mode == "tuned",
        "max_autotune": not on_gpu and mode == "tuned",
    }
    chosen: dict[str, Any] = {name: True for name, is_on in options.items() if is_on}
    if on_gpu:
        known = torch._inductor.list_options()
        for group in _GPU_OPTIONS:
            chosen |= group if group.keys() <= set(known) else {}
    return torch.compile(function, dynamic=False, options=chosen)


def refusals() -> dict[str, str]:
    """A `fallback` if it has left out CUDA graphs since the last call, which it only logs."""
    refused = torch._dynamo.utils.counters["inductor"].pop("cudagraph_skips", 0)
    return {"fallback": f"PyTorch refused {refused} CUDA graphs"} if refused else {}
