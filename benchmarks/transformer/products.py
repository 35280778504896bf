"""bf16 products by cuBLASLt, because PyTorch gives no say in the kernel.

On Hopper, cuBLAS prefers tiles that are the fastest at a fixed clock. Training runs at the power
limit, where tiles of 256 by 128 make a step about 1% faster.
"""

import ctypes
import math
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from decoder import Operations
from torch import Tensor

# cuBLASLt's numbers, from its header.
_FP32, _BF16, _SUMS_IN_FP32 = 0, 14, 68
_TRANSPOSE_A, _TRANSPOSE_B, _MOST_WORKSPACE, _TILE_ID, _TILE_256_BY_128 = 3, 4, 1, 1, 24
_WORKSPACE_BYTES = 32 * 2**20  # as NVIDIA advises for Hopper
_SUGGESTIONS = 8
_LEAST_FILL = 0.95  # of the multiprocessors, over all waves of tiles


class _Suggestion(ctypes.Structure):
    _fields_ = (("algorithm", c_int64 * 8), ("estimates", c_int64 * 4))


def with_chosen_tiles(operations: Operations) -> Operations:
    if torch.cuda.get_device_capability() != (9, 0):
        return operations
    return replace(operations, linear=_Linear.apply, scores=_Linear.apply)


class _Linear(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(saved: Any, x: Tensor, weight: Tensor) -> Tensor:
        rows = x.flatten(0, 1).contiguous()
        saved.save_for_backward(rows, weight)
        out = x.new_empty(*x.shape[:2], len(weight))
        _multiply(rows, weight.T, out)
        return out

    @staticmethod
    def backward(saved: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        (x, weight), rows = saved.saved_tensors, gradient.flatten(0, 1).contiguous()
        of_x, of_weight = x.new_empty(*gradient.shape[:2], x.shape[1]), torch.empty_like(weight)
        _multiply(rows, weight, of_x)
        _multiply(rows.T, x, of_weight)
        return of_x, of_weight


def _multiply(a: Tensor, b: Tensor, out: Tensor) -> None:
    """Each operand or its transpose is contiguous. cuBLAS stores by columns, so b goes first."""
    transposed = not b.is_contiguous(), not a.is_contiguous()
    operation, layouts, algorithm = _plan(b.shape[1], *a.shape, *transposed)
    operands = zip((c_void_p(each.data_ptr()) for each in (b, a, out)), layouts, strict=True)
    first, second, result = operands
    workspace = a.new_empty(_WORKSPACE_BYTES, dtype=torch.uint8)
    _call(
        "Matmul",
        *(_handle(), operation, byref(c_float(1)), *first, *second, byref(c_float(0))),
        *(*result, *result, algorithm, c_void_p(workspace.data_ptr()), c_size_t(len(workspace))),
        c_void_p(torch.cuda.current_stream().cuda_stream),
    )


@cache
def _plan(m: int, n: int, k: int, *transposed: bool) -> tuple[c_void_p, list[c_void_p], Any]:
    """The product's description, its three layouts, and the library's first fitting kernel."""
    operation, wishes = _made("MatmulDesc", _SUMS_IN_FP32, _FP32), _made("MatmulPreference")
    for name, value in zip((_TRANSPOSE_A, _TRANSPOSE_B), transposed, strict=True):
        _set("MatmulDesc", operation, name, c_int(value))
    _set("MatmulPreference", wishes, _MOST_WORKSPACE, c_size_t(_WORKSPACE_BYTES))
    sizes = (k, m) if transposed[0] else (m, k), (n, k) if transposed[1] else (k, n), (m, n)
    layouts = [_made("MatrixLayout", _BF16, *map(c_int64, (*size, size[0]))) for size in sizes]

    found, count = (_Suggestion * _SUGGESTIONS)(), c_int()
    problem = operation, *layouts, layouts[2], wishes
    _call("MatmulAlgoGetHeuristic", _handle(), *problem, _SUGGESTIONS, found, byref(count))
    suggested = [each.algorithm for each in found[: count.value]]
    processors = torch.cuda.get_device_properties().multi_processor_count
    waves = math.ceil(m / 256) * math.ceil(n / 128) / processors
    fills = waves / math.ceil(waves) >= _LEAST_FILL
    tiled = [each for each in suggested if fills and _tile(each) == _TILE_256_BY_128]
    return operation, layouts, (tiled + suggested)[0]


def _tile(algorithm: Any) -> int:
    tile = c_int()
    answer = byref(tile), c_size_t(ctypes.sizeof(tile)), byref(c_size_t())
    _call("MatmulAlgoConfigGetAttribute", algorithm, _TILE_ID, *answer)
    return tile.value


def _set(kind: str, target: c_void_p, name: int, value: c_int | c_size_t) -> None:
    _call(f"{kind}SetAttribute", target, name, byref(value), c_size_t(ctypes.sizeof(value)))


def _made(kind: str, *arguments: Any) -> c_void_p:
    made = c_void_p()
    _call(f"{kind}Create", byref(made), *arguments)
    return made


def _handle() -> c_void_p:
    """This thread's cuBLAS handle, which cuBLASLt takes as one of its own."""
    return c_void_p(torch.cuda.current_blas_handle())


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"cublasLt{name}")(*arguments):
        raise RuntimeError(f"cuBLAS status {status} in cublasLt{name}")


@cache
def _library() -> ctypes.CDLL:
    """The one that PyTorch has loaded."""
    return ctypes.CDLL(f"libcublasLt.so.{torch.version.cuda.split('.')[0]}")
