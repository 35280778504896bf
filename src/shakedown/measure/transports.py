"""Holds the transport that ranks report against the one that the variant names."""

import re
from dataclasses import replace

from shakedown.config.variants import Variant
from shakedown.machine import Nic
from shakedown.measure.protocol import RankLine
from shakedown.model import Params, Status
from shakedown.plan.communication import Communication
from shakedown.plan.placement import Slot

# NCCL's names for the same things. HPC-X's plugin is IBext_v8, or NCCL RDMA Plugin v9.
_NCCL = {
    "tcp": re.compile(r"NET/Socket"),
    "rdma": re.compile(r"COLLNET|NET/(g?IB|SPCX|UCX|.*RDMA Plugin)"),
    "shm": re.compile(r"SHM"),
    "p2p": re.compile(r"P2P"),
}


def mislabelling(
    ranks: list[RankLine], variant: Variant, planned: Communication
) -> tuple[Status, str] | None:
    """Why these figures must not carry the variant's name, if so."""
    if "nccl" in ranks[0].communication:
        if problem := _wrong_for_nccl(ranks, planned):
            return "invalid", f"NCCL {problem}"
    else:
        for rank in ranks:
            if problem := _wrong_for_mpi(rank.communication, variant, planned):
                return "invalid", f"rank {rank.rank} {problem}"
    if variant.gdrcopy and not any("gdrcopy" in name for name in ranks[0].libraries):
        return "skipped", "this MPI's UCX has no gdrcopy transport; bind the site's, or use its MPI"
    direct = any("GDRDMA" in rank.communication.get("nccl_transport", "") for rank in ranks)
    if "nccl" in ranks[0].communication and variant.gpudirect not in (None, direct):
        return "skipped", f"NCCL {'used' if direct else 'could not use'} GPUDirect RDMA here"
    return None


def off_its_port(ranks: list[RankLine], slots: list[Slot]) -> str | None:
    """Why a test of ports proves nothing about one of them: its counters did not move."""
    for rank, slot in zip(ranks, slots, strict=True):
        used = rank.communication.get("transport", "none")
        # TCP beside an active port is judged as for any case, and is recorded by its interface.
        if slot.ports and used != f"rdma:{slot.ports[0]}" and not used.startswith("tcp:"):
            return f"on {slot.host}, the data went over {used} and not over {slot.ports[0]}"
    return None


def in_effect(ranks: list[RankLine], nics: list[Nic]) -> Params:
    """What the ranks said of their communication, and the kind of network that it went over."""
    names = dict.fromkeys(name for rank in ranks for name in rank.communication)
    said: Params = {
        name: ", ".join(sorted({rank.communication.get(name, "") for rank in ranks} - {""}))
        for name in names
    }
    if "nccl" in said:  # MPI only set NCCL up
        return {"nccl": said["nccl"], "transport": said["nccl_transport"]}
    used = {name for rank in ranks for name in _carriers(rank.communication.get("transport", ""))}
    if kinds := sorted({nic.kind for nic in nics if nic.kind and nic.name in used}):
        said["fabric"] = ", ".join(kinds)
    return said


def _carriers(transport: str) -> list[str]:
    return transport.partition(":")[2].split("+")


def _wrong_for_nccl(ranks: list[RankLine], planned: Communication) -> str | None:
    """How NCCL's transport is wrong, over all ranks, as only some talk to the network."""
    names = {name for rank in ranks for name in rank.communication["nccl_transport"].split("+")}
    kinds = set(map(_nccl_kind, names))
    wanted = (planned.transport or "").partition(":")[0]
    # Within a node NCCL still copies directly, whatever it uses between nodes.
    honoured = kinds - ({"p2p", "shm"} if wanted == "rdma" else set()) == {wanted}
    return _departure("+".join(sorted(names)), kinds, planned, honoured=honoured)


def _nccl_kind(name: str) -> str:
    return next((kind for kind, pattern in _NCCL.items() if pattern.match(name)), name)


def _wrong_for_mpi(said: dict[str, str], variant: Variant, planned: Communication) -> str | None:
    used = said.get("transport", "none")
    kind = used.partition(":")[0]
    if variant.transport == "ucx" and said.get("ucx") == "no":
        return "did not use UCX, which the variant names"
    if kind == "rdma" and len(_carriers(used)) < (variant.rails or 1):
        return f"used only {used}, and the variant names {variant.rails} rails"
    if said.get("collectives") == "gloo":  # it has only TCP, so that is no fall-back
        planned = replace(planned, forbids_tcp=False)
    return _departure(
        used, {kind}, planned, honoured=planned.transport in (used, kind) or used == "none"
    )


def _departure(used: str, kinds: set[str], planned: Communication, *, honoured: bool) -> str | None:
    if planned.transport and not honoured:
        return f"communicated over {used}, and the variant names {planned.transport}"
    if planned.forbids_tcp and "tcp" in kinds:
        return f"fell back to TCP ({used}), although an RDMA port is active"
    return None
