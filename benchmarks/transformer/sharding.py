"""A decoder's weights, gradients and optimizer state spread over the ranks, by PyTorch's FSDP."""

import functools

import torch
import torch.distributed as dist
from decoder import Decoder
from pytorch_harness.world import World
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor


def shard(decoder: Decoder, kind: torch.dtype, shards: int, world: World) -> None:
    """Each `shards` neighbouring ranks hold one copy, and gather a layer in `kind` to use it."""
    policy = MixedPrecisionPolicy(kind, reduce_dtype=torch.float32, cast_forward_inputs=False)
    for unit in (*decoder.blocks, decoder.head, decoder):
        # The backward pass starts where the forward one ended.
        again = unit not in (decoder.blocks[-1], decoder.head, decoder)
        fully_shard(unit, mesh=_mesh(shards, world), mp_policy=policy, reshard_after_forward=again)


@functools.cache  # each new group takes seconds to connect, and memory for good
def _mesh(shards: int, world: World) -> DeviceMesh:
    if shards == world.size:
        return DeviceMesh.from_group(world.gradients, world.device.type)
    ranks, backend = torch.arange(world.size).view(-1, shards), dist.get_backend(world.gradients)
    groups = [
        dist.new_subgroups_by_enumeration(sets.tolist(), backend=backend)[0]
        for sets in (ranks.T, ranks)
    ]
    return DeviceMesh.from_group(groups, world.device.type, ranks, mesh_dim_names=("copy", "shard"))


def part_like(whole: Tensor, weight: Tensor) -> Tensor:
    """This rank's part of a tensor that every rank has, cut as the weight is."""
    if not isinstance(weight, DTensor):
        return whole
    return distribute_tensor(whole, weight.device_mesh, weight.placements, src_data_rank=None)


def own_part(tensor: Tensor) -> Tensor:
    return tensor.to_local() if isinstance(tensor, DTensor) else tensor
