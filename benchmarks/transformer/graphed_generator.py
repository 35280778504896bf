"""A generator whose step is a CUDA graph of our decoding kernels."""

import decode_kernels as kernels
import torch
from decoder import HEAD_SIZE, Decoder
from fused import FUSED, row_settings
from generator import Generator
from torch import Tensor
from triton import cdiv, next_power_of_2

_MOST_ROWS = 64  # beyond them arithmetic starts to count, and cuBLAS is faster
_OUTPUTS, _DEPTH = 64, 128  # of a product's tiles
_STAGES_SPLIT, _STAGES_WHOLE = 5, 3  # tiles in flight
# The fastest found on Hopper, for up to 16 rows and for more: values read at once, and stages.
_GATED = (128, 3), (64, 4)
_ATTENTION = (64, 2), (32, 4)


class GraphedGenerator(Generator):
    def __init__(self, decoder: Decoder, prompts: Tensor) -> None:
        super().__init__(decoder, prompts)
        gpu = torch.cuda.get_device_properties(prompts.device)
        self._multiprocessors = gpu.multi_processor_count
        self._shared_bytes = gpu.shared_memory_per_block_optin
        self._rows = max(16, next_power_of_2(self.batch))
        self._chaining = dict.fromkeys(["chained", "launch_pdl"], gpu.major >= 9)
        self._position = prompts.new_full((), self.context, dtype=torch.int32)
        self._step()  # compiles the kernels
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._logits = self._step()

    def advance(self, position: int) -> Tensor:
        self._position.fill_(position)
        self._graph.replay()
        return self._logits

    def _step(self) -> Tensor:
        x, added, head = self.decoder.embedding[self.tokens], None, self.decoder.head
        for block, cache in zip(self.decoder.blocks, self.cache, strict=True):
            qkv = self._project(self._norm(x, added, block.attention_gain), block.qkv)
            added = self._project(self._attend(qkv, cache), block.out)
            [gated] = self._project(self._norm(x, added, block.mlp_gain), block.gate_up, gated=True)
            added = self._project(gated, block.down)
        parts = self._project(self._norm(x, added, head.gain), head.scores)
        logits = parts[0] if len(parts) == 1 else parts.sum(0)
        torch.argmax(logits, -1, out=self.tokens)
        return logits

    def _norm(self, x: Tensor, added: Tensor | None, gain: Tensor) -> Tensor:
        """The norm of `x`, once the parts of `added` have been added to it in place."""
        normed, parts = torch.empty_like(x), 0 if added is None else len(added)
        settings = row_settings(len(gain)) | self._chaining
        kernels.add_and_norm[self.batch,](x, added, gain, normed, parts, **settings)
        return normed

    def _project(self, x: Tensor, weight: Tensor, *, gated: bool = False) -> Tensor:
        """The product, as parts that are still to be added."""
        if self.batch > _MOST_ROWS:
            return (FUSED.swiglu(x @ weight.T) if gated else x @ weight.T)[None]
        outputs, inputs, parts = len(weight) // (2 if gated else 1), x.shape[1], 1
        tiles = outputs // _OUTPUTS
        depth, stages = _GATED[self._rows > 16] if gated else (_DEPTH, _STAGES_WHOLE)
        most = 0 if gated else 1.5 * self._multiprocessors
        while 2 * parts * tiles <= most and inputs % (2 * parts * depth) == 0:
            parts, stages = 2 * parts, _STAGES_SPLIT
        stage_bytes = ((2 if gated else 1) * _OUTPUTS + self._rows) * depth * x.itemsize
        out = x.new_empty(parts, self.batch, outputs, dtype=torch.float32 if parts > 1 else x.dtype)
        kernels.project[tiles, parts](
            x, weight, out, self.batch, outputs, inputs, parts, gated, self._rows, _OUTPUTS, depth,
            num_stages=min(stages, self._shared_bytes // stage_bytes), **self._chaining,
        )  # fmt: skip
        return out

    def _attend(self, qkv: Tensor, cache: Tensor) -> Tensor:
        (heads, kv_heads, _), places = self.decoder.shape.heads, len(self.turns)
        block, stages = _ATTENTION[self._rows > 16]
        wanted = cdiv(3 * self._multiprocessors, self.batch * kv_heads)
        span = block * cdiv(places, wanted * block)
        count = cdiv(places, span)
        out = cache.new_empty(self.batch, heads * HEAD_SIZE)
        log_sums = self.turns.new_empty(self.batch, heads, count)
        spans = out if count == 1 else log_sums.new_empty(*log_sums.shape, HEAD_SIZE)
        kernels.attend[self.batch * kv_heads, count](
            qkv, self.turns, self._position, *cache, spans, log_sums, places, span, self.batch,
            heads // kv_heads, kv_heads, len(qkv), block, num_stages=stages, **self._chaining,
        )  # fmt: skip
        if count > 1:
            padded = next_power_of_2(count)
            kernels.join_spans[self.batch * heads,](
                spans, log_sums, out, count, padded, **self._chaining
            )
        return out
