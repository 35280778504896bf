"""The nodes and GPUs that imported results leave out of a test that their like had."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

from shakedown.analysis.dimensions import grouped, is_on_cpu
from shakedown.model.attendance import Attendance, NodeHistory
from shakedown.model.dataset import Dataset, Result

Device = tuple[str, int | None]  # a node, or one of its GPUs


@dataclass(frozen=True)
class Omission:
    test: Result  # as another device had it
    devices: list[Device]


def omissions(rows: list[Result], attendance: Attendance, dataset: Dataset) -> Iterator[Omission]:
    """Each test that at least half of the like devices had, with those that had not.

    A run accounts for its own cases, and a test of a few devices is a spot check.
    """
    covered: dict[Hashable, set[Device]] = defaultdict(set)
    imported: dict[tuple[int, Hashable], dict[Device, Result]] = defaultdict(dict)
    models = {host: gpu.name for host, n in attendance.nodes.items() for gpu in n.gpus.values()}
    for row in rows:
        if row.is_outdated or not row.is_on_one_node or len(nodes := attendance.nodes_of(row)) != 1:
            continue
        [node] = nodes
        if stated := row.resolved.get("gpu_model", row.params.get("gpu_model")):
            models[node.host] = str(stated)
        test, indices = _test(row, node), list[int | None](row.gpus_named) or [None]
        if row.status != "skipped" or row.excluded or dataset.runs[row.run].origin != "imported":
            covered[test].update((node.host, index) for index in indices)
        if row.status == "ok" and dataset.runs[row.run].origin == "imported":
            imported[len(node.gpus), test] |= {(node.host, index): row for index in indices}
    families = grouped(attendance.nodes.values(), lambda node: len(node.gpus))
    tested_alone = {host for devices in covered.values() for host, _ in devices}
    for (size, test), had in imported.items():
        like, example = _like_devices(had, families[size], models), next(iter(had.values()))
        if not (example.ceiling_kind or example.metric_info.reference):
            # An application's scaling study runs on whichever nodes the scheduler gives it.
            like = [device for device in like if device[0] in tested_alone]
            if is_on_cpu(example):  # nor does it take the nodes with GPUs for that
                with_gpus = any(host in models for host, _ in had)
                like = [device for device in like if with_gpus or device[0] not in models]
        reached = {host for host, _ in covered[test]}
        lacking = [
            (host, index)
            for host, index in like
            if covered[test].isdisjoint([(host, index), (host, None)])
            and not (index is None and host in reached)
        ]
        if 0 < 2 * len(lacking) <= len(like):
            yield Omission(example, lacking)


def _test(row: Result, node: NodeHistory) -> Hashable:
    """Without sizes and tuning, in which logs of one test may differ."""
    names = ("device", "precision", *(("gpus",) if node.gpus else ()))
    return row.benchmark, *map(row.params.get, names)


def _like_devices(
    had: Mapping[Device, Result], family: list[NodeHistory], models: Mapping[str, str | None]
) -> list[Device]:
    tested = {models.get(host) for host, _ in had}
    nodes = [node for node in family if None in tested or models.get(node.host) in (None, *tested)]
    if any(index is None for _, index in had):
        return [(node.host, None) for node in nodes]
    return [(node.host, index) for node in nodes for index in sorted(node.gpus)]
