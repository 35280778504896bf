"""The cases that are about the whole machine, and the nodes that they ran without."""

from collections.abc import Hashable

from shakedown.acceptance.delivery import Delivery
from shakedown.analysis.components import Component
from shakedown.analysis.dimensions import case_key, grouped, number
from shakedown.model import FEWER_NODES, SOAK, RunInfo
from shakedown.model.dataset import Dataset, Result, ResultKey

_GROWING = ("nodes", "ranks", "gpus")


def is_on_whole_machine(row: Result, dataset: Dataset) -> bool:
    """Whether it had every node, or was meant to and had all that its run could get."""
    if row.kind != "performance" or row.has("point_to_point"):
        return False
    count, run = number(row, "nodes") or len(row.nodes), dataset.runs[row.run]
    if FEWER_NODES in row.flags or count >= len(dataset.attendance[row.configuration].nodes):
        return True
    if count < 2 or not (row.benchmark == SOAK or _asks_for_all(run, row.benchmark)):
        return False
    most = run.site.get("slurm", {}).get("max_nodes")
    offered = {member.host for member in run.roll if not member.left_out}
    return bool(count in (most, len(offered.difference(run.retest.avoided if run.retest else ()))))


def _asks_for_all(run: RunInfo, benchmark: str) -> bool:
    """A case on several nodes whose experiment states no count has them all."""
    own = (each for each in run.study.get("experiments", []) if each["benchmark"] == benchmark)
    return any({"all", "sweep"} & {*each.get("params", {}).get("nodes", ["all"])} for each in own)


def nodes_lacking(
    rows: list[Result], nodes: list[Component], delivery: Delivery
) -> tuple[dict[ResultKey, list[Component]], set[ResultKey]]:
    """The nodes that each such case lacked; and the cases that have since run with them all."""

    def lacking(row: Result) -> list[Component]:
        had, machines = set(delivery.nodes_of(row)), delivery.machines
        if len(had) < 2 and (number(row, "nodes") or 0) >= len(nodes):  # it only counts them
            return []
        own = (node for node in nodes if node.system == row.configuration and node not in had)
        needs_gpus = row.gpus_used != []
        return [n for n in own if not (needs_gpus and n in machines and not machines[n].gpus)]

    def work(row: Result) -> Hashable:
        return row.configuration, case_key(row, row.params, _GROWING)

    valued = (row for row in rows if row.status == "ok" and not row.is_on_one_node)
    whole = (row for row in valued if is_on_whole_machine(row, delivery.dataset))
    short, replaced = dict[ResultKey, list[Component]](), set[ResultKey]()
    for own in grouped(whole, work).values():
        partial = {row.key: absent for row in own if (absent := lacking(row))}
        if len(partial) < len(own):
            replaced |= partial.keys()
        else:
            short |= partial
    return short, replaced
