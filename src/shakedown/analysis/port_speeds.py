"""Each port's best link each way, against its known-good value and against like ports."""

import statistics
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache

from shakedown.analysis.ceilings import host_link
from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import MESSAGE_SIZE, grouped, number, speed, value_of
from shakedown.analysis.evidence import disturbance
from shakedown.analysis.known_good import (
    Limit,
    chosen_settings,
    hardware_of,
    shipped_limit,
    site_limit,
)
from shakedown.analysis.outliers import laggards_among
from shakedown.analysis.ports import Links, Side, is_rough, ports_of
from shakedown.machine import Gpu, Machine
from shakedown.model.dataset import Result
from shakedown.plan.compute_ports import is_beside

# How far a sound port may lag. With one partner, its only link may pass more switches.
_MARGIN, _ONE_PARTNER_MARGIN, _TCP_MARGIN = 0.1, 0.15, 0.3
_GROSS = 10  # times slower than its peers, which no small size or busy core explains
# A GPU beside its port fills it as the host does (mit-orcd/orcd-benchmarks@bca7147
# b200-nodes/aicr-check/RESULTS.md), unless its PCIe link is the slower.
_GPU_PORT_SHARE, _GPU_LINK_SHARE = 0.7, 0.6
_UNLISTED_SHARE, _HOST_GBIT = 0.55, 400  # of a port with no reference; no host need fill a faster
_TCP_SHARE, _TCP_STREAM_GBIT = 0.35, 10  # one stream need not fill a faster port
_LEAST_GBIT, _LEAST_SHARE, _LEAST_BYTES = 1, 0.2, 2**16  # for TCP on any cluster's network


@dataclass(frozen=True)
class PortSpeed:
    best: Result
    limit: Limit | None
    usual: float | None  # of like ports, if there are any
    lags: bool

    @property
    def is_below_limit(self) -> bool:
        return self.limit is not None and not self.limit.passes(self.best)

    @property
    def is_slow(self) -> bool:
        return self.lags or self.is_below_limit


@dataclass(frozen=True)
class _Path:
    """What makes links alike by design."""

    is_rdma: bool
    gbit: float  # of the slower port; 0 if unknown
    gpu_gbs: float  # of the slower GPU's PCIe link, if both GPUs are beside their ports


def port_speeds(links: Links, context: Context) -> dict[Side, PortSpeed]:
    best = {side: max(own, key=speed) for side, own in links.items()}
    speeds, paths = dict[int, PortSpeed](), _Paths(context)
    for path, rows in grouped({id(row): row for row in best.values()}.values(), paths.of).items():
        usual = statistics.median_high(map(value_of, rows))
        lagging = {id(row) for row in rows if _GROSS * value_of(row) < usual}
        if sure := [row for row in rows if not is_rough(row, context.dataset)]:
            margin = _ONE_PARTNER_MARGIN if sure[0].has("one_pair") else _MARGIN
            margin = max(context.margin, margin if path.is_rdma else _TCP_MARGIN)
            if laggards := laggards_among(sure, margin, like_paths=True):
                usual = value_of(sure[laggards[0].median])
                lagging |= {id(sure[one.position]) for one in laggards}
        for own in grouped(rows, lambda row: _limit_key(row, context)).values():
            limit, peers = _limit(own[0], path, context), usual if len(rows) > 1 else None
            speeds |= {id(row): PortSpeed(row, limit, peers, id(row) in lagging) for row in own}
    return {side: speeds[id(row)] for side, row in best.items()}


def gpu_at_end(row: Result, node: Machine | None, *, sends: bool) -> Gpu | None:
    uuid = row.resolved.get("src_gpu" if sends else "dst_gpu")
    return next((gpu for gpu in node.gpus if gpu.uuid == uuid), None) if node and uuid else None


class _Paths:
    def __init__(self, context: Context) -> None:
        self._nodes = cache(lambda name: {n.host: n for n in context.dataset.machines_of(name)})

    def of(self, row: Result) -> _Path:
        ends = []
        for port, sends in zip(ports_of(row), (True, False), strict=True):
            node = self._nodes(row.configuration).get(port.host) or Machine("")
            nic = next((nic for nic in node.nics if nic.name == port.name), None)
            gpu = gpu_at_end(row, node, sends=sends)
            link = host_link(node, gpu) if gpu and nic and is_beside(node, gpu, nic) else None
            is_real = nic and (nic.rdma or not node.virtual)  # a guest's interface makes it up
            ends.append(((nic and is_real and nic.speed_gbit) or 0, link.value if link else 0))
        is_rdma = not str(row.resolved.get("transport")).startswith("tcp")
        return _Path(is_rdma, *map(min, zip(*ends, strict=True)))


def _limit_key(row: Result, context: Context) -> Hashable:
    return ports_of(row)[0].rail, is_rough(row, context.dataset), disturbance(row)


def _limit(row: Result, path: _Path, context: Context) -> Limit | None:
    on_gpu, rough = row.has("gpu_buffer"), is_rough(row, context.dataset)
    on = hardware_of(row, context)
    if own := not rough and site_limit(row, on):
        return own
    chosen = chosen_settings(row) - set(row.definition.tagged("gpu_buffer"))
    if chosen or row.has("below_peak") or disturbance(row):
        return None
    if not (path.is_rdma or on_gpu) and (number(row, MESSAGE_SIZE) or 0) >= _LEAST_BYTES:
        gbit, share = min(path.gbit, _TCP_STREAM_GBIT), _TCP_SHARE
        if rough or not gbit:
            gbit, share = _LEAST_GBIT, _LEAST_SHARE
        return Limit(share * gbit / 8, f"{gbit:g}G port", peak=gbit / 8)
    if rough or not path.is_rdma:
        return None
    name, peak = f"{path.gbit:g}G port", path.gbit / 8
    if on_gpu:
        least = min(_GPU_PORT_SHARE * peak, _GPU_LINK_SHARE * path.gpu_gbs)
        return Limit(least, name, peak=min(peak, path.gpu_gbs)) if least else None
    limit = shipped_limit(row, on, path.gbit, context)
    if limit and limit.basis == "design" and 0 < path.gbit <= _HOST_GBIT:
        return Limit(_UNLISTED_SHARE * peak, name, peak=peak)
    return limit
