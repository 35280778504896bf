"""Triton kernels for a step of decoding, whose speed is that of reading the weights and the cache.

A product with few outputs is split along its inputs, so that every multiprocessor reads. Its
`parts` are added by the next kernel. A `chained` kernel starts before the previous one has ended.
"""

# mypy: allow-untyped-decorators
import triton
import triton.language as tl
from fused_kernels import EPSILON, SIZE, Value, load, program
from triton.language.extra import cuda

_GROUP = tl.constexpr(16)  # the most query heads that share their keys, and a product's least rows


@triton.jit
def _added(address: Value, mask: Value, step: Value, parts: tl.constexpr) -> Value:
    total = load(address, mask)
    for part in tl.static_range(1, parts):
        total += load(address + part * step, mask)
    return total


@triton.jit
def project(
    x: Value, weight: Value, out: Value, batch: tl.constexpr, outputs: tl.constexpr,
    inputs: tl.constexpr, parts: tl.constexpr, gated: tl.constexpr, rows: tl.constexpr,
    block: tl.constexpr, depth: tl.constexpr, chained: tl.constexpr,
) -> None:  # fmt: skip
    """`x` times the transposed weight; if `gated`, SwiGLU of its two halves."""
    output, row = program() * block + tl.arange(0, block)[:, None], tl.arange(0, rows)[None, :]
    first, inner = tl.program_id(1) * (inputs // parts), tl.arange(0, depth)
    weight += output * inputs + first
    if chained:
        cuda.gdc_wait()
    total, up = tl.zeros([block, rows], tl.float32), tl.zeros([block, rows], tl.float32)
    for start in range(0, inputs // parts, depth):
        values = tl.load(x + row * inputs + first + start + inner[:, None], row < batch, 0)
        at = weight + start + inner[None, :]
        total = tl.dot(tl.load(at, eviction_policy="evict_first"), values, total)
        if gated:
            up = tl.dot(tl.load(at + outputs * inputs, eviction_policy="evict_first"), values, up)
    if chained:
        cuda.gdc_launch_dependents()
    if gated:
        total *= tl.sigmoid(total) * up
    tl.store(out + (tl.program_id(1) * batch + row) * outputs + output, total, row < batch)


@triton.jit
def add_and_norm(
    x: Value, added: Value, gain: Value, normed: Value, parts: tl.constexpr, width: tl.constexpr,
    block: tl.constexpr, chained: tl.constexpr,
) -> None:  # fmt: skip
    column = tl.arange(0, block)
    at, inside = program() * width + column, column < width
    gains = load(gain + column, inside)
    if chained:
        cuda.gdc_launch_dependents()
        cuda.gdc_wait()
    row = load(x + at, inside)
    if parts > 0:
        row += _added(added + at, inside, tl.num_programs(0) * width, parts)
        tl.store(x + at, row, inside)
    tl.store(normed + at, row * tl.rsqrt(tl.sum(row * row) / width + EPSILON) * gains, inside)


@triton.jit
def _turned(head: Value, mask: Value, turn: Value, step: Value, parts: tl.constexpr) -> Value:
    at = tl.arange(0, SIZE)[None, :]
    cosine, sine = tl.load(turn + at % (SIZE // 2)), tl.load(turn + SIZE // 2 + at % (SIZE // 2))
    own = _added(head + at, mask, step, parts)
    partner = _added(head + (at + SIZE // 2) % SIZE, mask, step, parts)
    return own * cosine + partner * tl.where(at < SIZE // 2, -sine, sine)


@triton.jit
def attend(
    qkv: Value, turns: Value, position: Value, keys: Value, values: Value, out: Value,
    log_sums: Value, places: Value, span: Value, batch: tl.constexpr, group: tl.constexpr,
    kv_heads: tl.constexpr, parts: tl.constexpr, block: tl.constexpr, chained: tl.constexpr,
) -> None:  # fmt: skip
    """The queries of one key-value head, over one `span` of the cache.

    The first span also takes the new token, and adds it to the cache.
    """
    if chained:
        cuda.gdc_wait()
    now, head, piece = tl.load(position), program() % kv_heads, tl.program_id(1)
    member, at = tl.arange(0, _GROUP)[:, None], tl.arange(0, SIZE)[None, :]
    step: tl.constexpr = batch * (group + 2) * kv_heads * SIZE
    qkv += program() // kv_heads * (step // batch)
    turn, new = turns + now * SIZE, qkv + (group * kv_heads + head) * SIZE
    queries = _turned(qkv + (head * group + member) * SIZE, member < group, turn, step, parts)
    queries *= 1.4426950408889634 / SIZE**0.5  # scores in powers of two
    key, value = (
        _turned(new, None, turn, step, parts),
        _added(new + kv_heads * SIZE + at, None, step, parts),
    )
    keys, values = keys + program() * places * SIZE + at, values + program() * places * SIZE + at
    tl.store(keys + now * SIZE, key, piece == 0)
    tl.store(values + now * SIZE, value, piece == 0)

    most = tl.where(piece == 0, tl.sum(queries * key, 1), -1e30)
    total = tl.zeros([_GROUP], tl.float32) + tl.where(piece == 0, 1.0, 1e-30)
    mixed = total[:, None] * value
    queries, end = queries.to(keys.dtype.element_ty), tl.minimum(now, (piece + 1) * span)
    for start in range(piece * span, end, block):
        place = start + tl.arange(0, block)
        earlier = tl.load(keys + place[:, None] * SIZE, place[:, None] < end, 0)
        scores = tl.where(place[None, :] < end, tl.dot(queries, earlier.T), -1e30)
        higher = tl.maximum(most, tl.max(scores, 1))
        shares, fading = tl.exp2(scores - higher[:, None]), tl.exp2(most - higher)
        earlier = tl.load(values + place[:, None] * SIZE, place[:, None] < end, 0)
        mixed = tl.dot(shares.to(earlier.dtype), earlier, mixed * fading[:, None])
        most, total = higher, total * fading + tl.sum(shares, 1)
    if chained:
        cuda.gdc_launch_dependents()
    slot = (program() * group + member) * tl.num_programs(1) + piece
    tl.store(out + slot * SIZE + at, mixed / total[:, None], member < group)
    tl.store(log_sums + slot, (most + tl.log2(total))[:, None], member < group)


@triton.jit
def join_spans(
    spans: Value, log_sums: Value, out: Value, count: Value, block: tl.constexpr,
    chained: tl.constexpr,
) -> None:  # fmt: skip
    if chained:
        cuda.gdc_launch_dependents()
        cuda.gdc_wait()
    piece, at = tl.arange(0, block)[:, None], tl.arange(0, SIZE)
    slot = program() * count + piece
    logs = tl.load(log_sums + slot, piece < count, -1e30)
    shares = tl.exp2(logs - tl.max(logs))
    mixed = tl.sum(shares * load(spans + slot * SIZE + at[None, :], piece < count), 0)
    tl.store(out + program() * SIZE + at, mixed / tl.sum(shares))
