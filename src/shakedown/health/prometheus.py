"""Current results and health in Prometheus' text format. docs/monitoring.md lists the metrics."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from shakedown.analysis.components import on_node
from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.dimensions import cases_of, node_of
from shakedown.analysis.evidence import why_void
from shakedown.health.explanation import Explanation
from shakedown.health.verdict import Health, Verdict, health_of, nodes_of
from shakedown.model import Status, spelling
from shakedown.model.dataset import Dataset, Result

# Each stored unit's base unit, and the factor to it.
_BASE_UNITS = {
    "GB/s": ("bytes_per_second", 1e9),
    "GFLOP/s": ("flops_per_second", 1e9),
    "s": ("seconds", 1),
    "us": ("seconds", 1e-6),
    "B": ("bytes", 1),
    "W": ("watts", 1),
    "J": ("joules", 1),
    "°C": ("celsius", 1),
    "%": ("ratio", 0.01),
    "count": ("events", 1),
}
_HELP = {
    "health": "1 for the system's verdict, and 0 for the others",
    "faults": "The number of faults",
    "fault": "1 for each faulty component",
    "nodes": "The number of nodes that should be there",
    "untested_nodes": "The number of nodes that lack a current result, or some of their tests",
    "node_health": "1 for the node's verdict, and 0 for the others",
    "node_untested": "1 if the node lacks a current result, or some of its tests",
    "cases": "The number of current cases with each status",
    "last_run_timestamp_seconds": "When the system's last run started",
    "measured_timestamp_seconds": "When the run of the oldest current value started",
}
Sample = tuple[str, dict[str, str], float]


def as_prometheus(dataset: Dataset, options: AnalysisOptions) -> bytes:
    health = health_of(dataset, options)
    current = health.context.dataset
    registry, gauges = CollectorRegistry(), dict[str, Gauge]()
    samples = [sample for name in current.attendance for sample in _health(name, health)]
    for name, labels, value in (*samples, *_results(current)):
        if name not in gauges:
            about = _HELP.get(name, "A benchmark's current result")
            gauges[name] = Gauge(f"shakedown_{name}", about, list(labels), registry=registry)
        gauges[name].labels(**labels).set(value)
    return generate_latest(registry)


def _health(name: str, health: Health) -> Iterator[Sample]:
    system, words, dataset = {"system": name}, Explanation(health), health.context.dataset
    untested = nodes_of([part for gap in health.not_tested for part in gap.components])
    nodes = sorted((node for node in health.nodes if node.system == name), key=repr)
    faults = [fault for fault in health.faults if fault.component.system == name]
    whole: Verdict = "faulty" if faults else health.verdict
    if len(dataset.attendance) > 1 and not faults:
        whole = "healthy" if nodes and health.fine_nodes.issuperset(nodes) else "unknown"
    for verdict in get_args(Verdict):
        yield "health", system | {"verdict": verdict}, verdict == whole
    yield "faults", system, len(faults)
    for fault in map(words.fault, faults):
        for host in fault.hosts or [""]:
            yield "fault", system | {"host": host, "component": fault.name}, 1
    is_untested = {node: not untested.isdisjoint([node, on_node(name, "")]) for node in nodes}
    yield "nodes", system, len(nodes)
    yield "untested_nodes", system, sum(is_untested.values())
    for node in nodes:
        place = system | {"host": "".join(node.hosts)}
        own = "healthy" if node in health.fine_nodes else "unknown"
        own = "faulty" if node in health.faulty_nodes else own
        for verdict in get_args(Verdict):
            yield "node_health", place | {"verdict": verdict}, verdict == own
        yield "node_untested", place, is_untested[node]
    runs = dataset.attendance[name].runs.values()
    yield "last_run_timestamp_seconds", system, max(_started(run.id, dataset) for run in runs)


def _results(dataset: Dataset) -> Iterator[Sample]:
    rows = [row for row in dataset.results if row.kind != "profile"]
    oldest: dict[tuple[str, str, str], float] = {}
    started = {run: _started(run, dataset) for run in dataset.runs}
    for row in rows:
        if row.value is not None:
            yield _result(row, row.value, dataset)
            for host in row.nodes or [""]:
                key, when = (row.configuration, row.benchmark, host), started[row.run]
                oldest[key] = min(when, oldest.get(key, when))
    for (system, benchmark, host), when in oldest.items():
        labels = {"system": system, "benchmark": benchmark, "host": host}
        yield "measured_timestamp_seconds", labels, when
    counts = Counter((row.configuration, row.benchmark, row.status) for row in cases_of(rows))
    for system, benchmark in dict.fromkeys(key[:2] for key in counts):
        for status in get_args(Status):
            labels = {"system": system, "benchmark": benchmark, "status": status}
            yield "cases", labels, counts[system, benchmark, status]


def _result(row: Result, value: float, dataset: Dataset) -> Sample:
    """A void value has a series of its own, so that it is in no sound one's history."""
    base, factor = _BASE_UNITS.get(row.unit, ("per_second" if row.unit.endswith("/s") else "", 1))
    is_of_one_node = len(row.nodes) < 2 and row.is_on_one_node
    labels = {
        "system": row.configuration,
        "benchmark": row.benchmark,
        "program": row.program,
        "metric": row.metric,
        "case": row.case_id,
        "params": ",".join(f"{name}={spelling(v)}" for name, v in sorted(row.params.items())),
        "host": (node_of(row) or "") if is_of_one_node else "",
        "better": row.better if row.has_direction and not row.metric_info.informational else "",
        "void": why_void(row, dataset) or "",
    }
    unit = {} if row.unit in _BASE_UNITS else {"unit": row.unit}
    return f"result_{base or 'value'}", labels | unit, float(f"{value * factor:.15g}")


def _started(run: str, dataset: Dataset) -> float:
    return datetime.fromisoformat(dataset.runs[run].started.replace("Z", "+00:00")).timestamp()
