"""Triton kernels for all that lies between the matrix products. Each passes over its data once."""

# mypy: allow-untyped-decorators
from typing import TypeAlias

import triton
import triton.language as tl
from decoder import HEAD_SIZE, NORM_EPSILON

Value: TypeAlias = tl.tensor  # an address or a number, known at run time
SIZE, EPSILON = tl.constexpr(HEAD_SIZE), tl.constexpr(NORM_EPSILON)


@triton.jit
def load(address: Value, mask: Value = None) -> Value:
    return tl.load(address, mask, None if mask is None else 0).to(tl.float32)


@triton.jit
def program() -> Value:
    """This program's number, wide enough to index any tensor with."""
    return tl.program_id(0).to(tl.int64)


@triton.jit
def norm(
    x: Value, added: Value, gain: Value, total: Value, normed: Value, scales: Value,
    width: tl.constexpr, block: tl.constexpr,
) -> None:  # fmt: skip
    column = tl.arange(0, block)
    at, inside = program() * width + column, column < width
    row = load(x + at, inside)
    if added is not None:
        row += load(added + at, inside)
        tl.store(total + at, row, inside)
    scale = tl.rsqrt(tl.sum(row * row) / width + EPSILON)
    tl.store(scales + program(), scale)
    tl.store(normed + at, row * scale * load(gain + column, inside), inside)


@triton.jit
def norm_backward(
    x: Value, gain: Value, scales: Value, of_total: Value, of_normed: Value, of_x: Value,
    of_gain: Value, rows: Value, width: tl.constexpr, block: tl.constexpr,
) -> None:  # fmt: skip
    """Each program leaves its own rows' part of the gain's gradient."""
    column = tl.arange(0, block)
    inside = column < width
    gains, summed = load(gain + column, inside), tl.zeros([block], tl.float32)
    for row in range(program(), rows, tl.num_programs(0)):
        at, scale = row * width + column, tl.load(scales + row)
        unit, gradient = load(x + at, inside) * scale, load(of_normed + at, inside)
        passing = 0.0 if of_total is None else load(of_total + at, inside)
        summed += gradient * unit
        gradient *= gains
        along = tl.sum(gradient * unit) / width
        tl.store(of_x + at, passing + scale * (gradient - unit * along), inside)
    tl.store(of_gain + program() * width + column, summed, inside)


@triton.jit
def rotate(
    source: Value, target: Value, turns: Value, length: Value, heads: Value, sequence_step: Value,
    position_step: Value, head_step: Value, target_step: Value, sense: tl.constexpr,
) -> None:  # fmt: skip
    """Turns 16 of a token's heads forwards or backwards; with a `sense` of 0, copies them."""
    position, pair = program() % length, tl.arange(0, SIZE // 2)[None, :]
    head = 16 * tl.program_id(1) + tl.arange(0, 16)[:, None]
    source += program() // length * sequence_step + position * position_step + head * head_step
    target += program() * target_step + head * SIZE
    low, high = load(source + pair, head < heads), load(source + SIZE // 2 + pair, head < heads)
    if sense != 0:
        cosine = tl.load(turns + position * SIZE + pair)
        sine = sense * tl.load(turns + position * SIZE + SIZE // 2 + pair)
        low, high = low * cosine - high * sine, high * cosine + low * sine
    tl.store(target + pair, low, head < heads)
    tl.store(target + SIZE // 2 + pair, high, head < heads)


@triton.jit
def swiglu(
    gate_up: Value, out: Value, count: Value, hidden: tl.constexpr, block: tl.constexpr,
    backward: tl.constexpr,
) -> None:  # fmt: skip
    """Going `backward`, `out` has its gradient, and the inputs are replaced by theirs."""
    at = program() * block + tl.arange(0, block)
    gate_up, inside = gate_up + at + at // hidden * hidden, at < count
    gate, up = load(gate_up, inside), load(gate_up + hidden, inside)
    opening = tl.sigmoid(gate)
    if backward:
        gradient = load(out + at, inside) * opening
        tl.store(gate_up, gradient * up * (1 + gate * (1 - opening)), inside)
        tl.store(gate_up + hidden, gradient * gate, inside)
    else:
        tl.store(out + at, gate * opening * up, inside)


@triton.jit
def cross_entropy(
    logits: Value, labels: Value, losses: Value, rows: Value, vocabulary: tl.constexpr,
    block: tl.constexpr,
) -> None:  # fmt: skip
    """Replaces the logits by the mean loss's gradient. The second pass finds them in the cache."""
    logits += program() * vocabulary
    label, lane = tl.load(labels + program()), tl.arange(0, block)
    chosen, most, total = load(logits + label), -1e30, 0.0
    for start in range(0, vocabulary, block):
        part = tl.load(logits + start + lane, start + lane < vocabulary, -1e30).to(tl.float32)
        higher = tl.maximum(most, tl.max(part))
        most, total = higher, total * tl.exp(most - higher) + tl.sum(tl.exp(part - higher))
    log_total = most + tl.log(total)
    tl.store(losses + program(), log_total - chosen)
    tl.debug_barrier()
    for start in range(0, vocabulary, block):
        at = start + lane
        chance = tl.exp(load(logits + at, at < vocabulary) - log_total)
        tl.store(logits + at, (chance - tl.where(at == label, 1.0, 0.0)) / rows, at < vocabulary)


@triton.jit
def largest(matrix: Value, found: Value, count: Value, block: tl.constexpr) -> None:
    at = program() * block + tl.arange(0, block)
    tl.atomic_max(found, tl.max(tl.abs(load(matrix + at, at < count))), sem="relaxed")


@triton.jit
def quantize(
    matrix: Value, found: Value, narrow: Value, transposed: Value, scale: Value, rows: Value,
    columns: Value, most: tl.constexpr, block: tl.constexpr,
) -> None:  # fmt: skip
    row = tl.program_id(1).to(tl.int64) * block + tl.arange(0, block)[:, None]
    column = program() * block + tl.arange(0, block)[None, :]
    inside, factor = (row < rows) & (column < columns), tl.maximum(tl.load(found), 1e-30) / most
    tile = (load(matrix + row * columns + column, inside) * (1 / factor)).to(
        narrow.dtype.element_ty
    )
    tl.store(narrow + row * columns + column, tile, inside)
    tl.store(transposed + column * rows + row, tile, inside)
    if program() + tl.program_id(1) == 0:
        tl.store(scale, factor)


@triton.jit
def adamw(
    master: Value, gradient: Value, mean: Value, square: Value, working: Value, count: Value,
    kept: Value, step: Value, correction: Value, beta1: Value, beta2: Value, epsilon: Value,
    block: tl.constexpr,
) -> None:  # fmt: skip
    """PyTorch's AdamW on an fp32 weight, which also rounds it for the next step."""
    at = program() * block + tl.arange(0, block)
    inside = at < count
    new = load(gradient + at, inside)
    first = beta1 * load(mean + at, inside) + (1 - beta1) * new
    second = beta2 * load(square + at, inside) + (1 - beta2) * new * new
    weight = kept * load(master + at, inside)
    weight -= step * first / (tl.sqrt(second) / correction + epsilon)
    tl.store(mean + at, first, inside)
    tl.store(square + at, second, inside)
    tl.store(master + at, weight, inside)
    tl.store(working + at, weight, inside)
