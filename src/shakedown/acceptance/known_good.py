"""The criteria where no contract gives any: the catalogue's limits, on a sound machine."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from shakedown.acceptance.criteria import Criteria, Criterion
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.filters import values_of
from shakedown.acceptance.reading import parse_criteria
from shakedown.acceptance.verdicts import AcceptanceResult, judge
from shakedown.acceptance.whole_machine import is_on_whole_machine
from shakedown.analysis.components import Component, hosts_of
from shakedown.analysis.dimensions import DEVICE_IDS, ENDS, grouped, is_message_size, names_in
from shakedown.analysis.inventory import working_ports
from shakedown.analysis.ports import RAIL
from shakedown.analysis.ratings import Rating, ratings
from shakedown.config.report_options import BY_KNOWN_GOOD
from shakedown.core.hostlists import abbreviated
from shakedown.core.wording import capital
from shakedown.document.results import subject
from shakedown.model import Scalar, spelling
from shakedown.model.dataset import Dataset, Result

TITLE = "Known-good limits"
SOUNDNESS = (
    Criterion("errors", "failed launches", max=0, name="No failed launch"),
    Criterion("health", "references", equals="all", name="Every part has a reference"),
    Criterion("health", "verdict", equals="healthy", name="Every node is healthy"),
)
_MUST_BE_NONE = ("errors", "failed_checks")
Filters = dict[str, list[float | str]]


@dataclass(frozen=True)
class Build:
    """What a node should have."""

    gpus: int = 0
    model: str = ""
    ports: int = 0
    port_gbit: float = 0


def judge_named(name: str, files: Mapping[str, bytes], delivery: Delivery) -> AcceptanceResult:
    """The verdict by a study's `criteria`: one of its files, or the known-good limits."""
    source = Path(name).name
    if name == BY_KNOWN_GOOD:
        return judge(known_good_criteria(delivery), delivery, source)
    return judge(parse_criteria(files.get(name, b""), Path(source)), delivery, source)


def known_good_criteria(delivery: Delivery) -> Criteria:
    systems = grouped(delivery.nodes, lambda node: node.system)
    rated = grouped(ratings(delivery.health.context), lambda one: one.row.configuration)
    results = grouped(delivery.dataset.primary, lambda row: row.configuration)
    clauses = []
    for system, nodes in systems.items():
        seen = [node for node in nodes if node in delivery.machines or node in delivery.tested]
        builds = grouped(seen, lambda node: _build(node, delivery))
        # Imported results of several servers need not be of one cluster.
        is_probed = any(delivery.machines[n].is_probed for n in seen if n in delivery.machines)
        is_cluster = len(nodes) > 1 and (is_probed or any(build.ports for build in builds))
        own = list(machine_clauses(len(nodes), builds, is_cluster=is_cluster))
        rows = results.get(system, [])
        own += speed_clauses(rated.get(system, []), rows, list(builds.values()), delivery.dataset)
        if len(systems) > 1:
            named: Filters = {"system": [system]}
            own = [
                replace(one, name=f"{one.name}, in {system}", params=named | one.params)
                for one in own
            ]
        clauses += own
    return Criteria([*clauses, *SOUNDNESS], TITLE)


def machine_clauses(
    count: int, builds: Mapping[Build, list[Component]], *, is_cluster: bool
) -> Iterator[Criterion]:
    """The inventory and the coverage of so many nodes, by what each should have."""
    yield Criterion("inventory", "nodes", min=count, name="Nodes")
    for build, alike in builds.items():
        rate = f"{build.port_gbit:g} Gb/s" if build.port_gbit else ""
        for fact, number, kind in ("GPUs", build.gpus, build.model), ("ports", build.ports, rate):
            if number:
                least = f"{number} x {kind}" if kind else number
                one = Criterion("inventory", fact, min=least, name=f"{capital(fact)} of each node")
                yield _on(alike if len(builds) > 1 else [], one)
    is_due = {"node": True, "GPU": any(build.gpus for build in builds), "port": is_cluster}
    for noun in filter(is_due.get, is_due):
        yield Criterion("coverage", f"{noun}s", equals="all", name=f"Every {noun} is tested")


def speed_clauses(
    rated: list[Rating], rows: list[Result], builds: list[list[Component]], dataset: Dataset
) -> Iterator[Criterion]:
    """A clause for each case with a limit, and each count of errors. `builds` are like nodes."""
    used: dict[object, set[str]] = defaultdict(set)
    for row in rows:
        used[row.benchmark, row.params.get("device")].update(row.params)
    build_of = {node.hosts: at for at, alike in enumerate(builds) for node in alike}

    def filters(row: Result) -> Filters:
        # A case without a parameter is other work than a case with it.
        others = sorted(used[row.benchmark, row.params.get("device")] - row.params.keys())
        implied = {n: (values_of(row, n) or ["none"])[0] for n in others if n not in row.resolved}
        places = [] if "core" in row.params else names_in(row, (*DEVICE_IDS, *ENDS))
        free = {*places, *names_in(row, [RAIL]), "size"}
        params = row.params | implied
        if row.has("all_pairs"):
            free.add("nodes")
        elif not row.is_on_one_node and is_on_whole_machine(row, dataset):
            params["nodes"] = "all"
        return {
            name: [_written(row, name, value)] for name, value in params.items() if name not in free
        }

    def place(row: Result) -> int | None:
        return build_of.get(tuple(row.nodes)) if len(builds) > 1 else None

    def clause_of(one: Rating) -> tuple[str, str, str, int | None]:
        return one.row.benchmark, one.row.metric, repr(filters(one.row)), place(one.row)

    limited = (one for one in rated if one.limit and not _has_unlike_links(one))
    for (*_, build), own in grouped(limited, clause_of).items():
        yield _on([] if build is None else builds[build], _speed(own, filters(own[0].row)))
    counts = (row for row in rows if row.status == "ok" and row.quantity in _MUST_BE_NONE)
    kinds = {(row.benchmark, row.metric, place(row)): row for row in counts}
    for (benchmark, metric, build), row in kinds.items():
        none = Criterion(benchmark, metric, max=0, name=capital(subject(row, row.params.keys())))
        yield _on([] if build is None else builds[build], none)


def _written(row: Result, name: str, value: Scalar) -> str:
    is_round = is_message_size(row, name) and isinstance(value, int) and not value % 2**20
    return f"{int(value) >> 20} MiB" if is_round else spelling(value)


def _on(nodes: list[Component], clause: Criterion) -> Criterion:
    """The clause, narrowed to these nodes if there are any."""
    if not (hosts := abbreviated(hosts_of(nodes))):
        return clause
    named: Filters = {"host": [hosts]}
    return replace(clause, name=f"{clause.name}, on {hosts}", params=clause.params | named)


def _build(node: Component, delivery: Delivery) -> Build:
    history, catalogue = delivery.nodes[node], delivery.context.catalogue
    gpus = (delivery.machines[node].gpus if node in delivery.machines else []) or history.lost_gpus
    models = {part.name if (part := catalogue.part_of(gpu)) else gpu.name for gpu in gpus}
    rates = [nic.speed_gbit or 0 for nic in working_ports(history)]
    declared = history.member.declared_port_gbit if history.member else None
    return Build(
        delivery.expected(node, "gpu") if history.is_counted and gpus else 0,
        (models.pop() or "") if len(models) == 1 else "",
        delivery.expected(node, "port"),
        declared or max(rates, default=0),
    )


def _has_unlike_links(one: Rating) -> bool:
    """Whether one clause for every pair would hold PCIe pairs to an NVLink's limit."""
    board = one.on.part and one.on.part.design.nvlink_board
    return one.row.ceiling_kind == "peer" and board in ("bridge", "cube")


def _speed(own: list[Rating], filters: Filters) -> Criterion:
    """Where the parts differ, with the most lenient of their limits; `health` has each one's."""
    row, limits = own[0].row, [one.limit for one in own if one.limit]
    is_least = row.better == "higher"
    limit = (min if is_least else max)(limits, key=lambda one: one.value)
    value = float(f"{limit.value:.4g}")
    return Criterion(
        row.benchmark,
        row.metric,
        min=value if is_least else None,
        max=None if is_least else value,
        unit=row.unit,
        params=filters,
        name=capital(subject(row, set(row.params) - filters.keys())),
        note=f"{limit.part}: {limit.source or 'a share of its peak'}",
    )
