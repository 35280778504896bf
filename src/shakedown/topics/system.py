"""The machines: their facts, topology and ceilings, and what is wrong with the nodes."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from shakedown.analysis.ceilings import nvlink_count
from shakedown.analysis.dimensions import chunks, grouped
from shakedown.analysis.dimms import Population, population_of
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import counted, digits, listing, size
from shakedown.document.blocks import Block, Figure, Text
from shakedown.document.hardware import layout_text, modules_text
from shakedown.document.hardware_names import cpu_name, declared_hardware
from shakedown.document.node_diagram import has_topology, topology_figure
from shakedown.machine import Gpu, Machine
from shakedown.machine.merging import is_from_logs
from shakedown.topics.base import Evaluation, Finding, Topic, TopicSection, describe
from shakedown.topics.ceilings import ceilings_table
from shakedown.topics.system_table import facts_table

_SYSTEMS_A_TABLE = 4
_MAX_DIAGRAMS = 4
_Value = str | float | frozenset[str]


def system_blocks(context: Evaluation) -> list[Block]:
    systems = context.systems
    names = [n for n in context.all_systems if n in systems or declared_hardware(context, n)]
    if not names:
        return []
    tables = math.ceil(len(names) / _SYSTEMS_A_TABLE)
    pages = chunks(names, math.ceil(len(names) / tables))
    blocks: list[Block] = [facts_table(page, context) for page in pages]
    blocks += _node_prose(context)
    drawable = [name for name in systems if has_topology(systems[name][0])]
    layouts = grouped(drawable, lambda name: _layout(systems[name][0]))
    for group in list(layouts.values())[:_MAX_DIAGRAMS]:
        node = systems[group[0]][0]
        which = f"node {node.host} of " if len(systems[group[0]]) > 1 else ""
        which += context.name(group[0])
        caption = f"Topology of {which}."
        if others := listing(map(context.name, group[1:]), 4):
            caption += f" Apart from its memory, it also stands for {others}."
        figure = Figure(caption, partial(topology_figure, node))
        blocks.append(figure)
    if ceilings := ceilings_table(context):
        blocks.append(ceilings)
    return blocks


def outline(nodes: list[Machine], roll: int) -> str:
    """The nodes in words, to follow the system's name: "has 2 nodes, each with 64 cores…".

    `roll` counts them with those that were missing, and so were not described.
    """
    node, parts = nodes[0], []
    if is_from_logs(node):
        named = [cpu_name(node.cpu.model) + " processors"] if node.cpu.model else []
        named += dict.fromkeys(f"{gpu.name} GPUs" for gpu in node.gpus if gpu.name)
        return f"has, by its logs, {listing(named) or 'GPUs of a model that they do not name'}"
    if node.cpu.cores:
        model = f" ({cpu_name(node.cpu.model)})" if node.cpu.model else ""
        parts.append(counted(len(node.cpu.cores), "CPU core") + model)
    if node.memory_bytes:
        parts.append(f"{size(node.memory_bytes, binary=True)} of memory")
    if node.gpus:
        models = Counter(gpu.name or "" for gpu in node.gpus)
        parts += [counted(count, f"{model} GPU".strip()) for model, count in models.items()]
    if not parts:
        return "is described only in part"
    each = "each" if len({_layout(node) for node in nodes}) == 1 else "the first"
    kind = "a virtual machine" if node.virtual else "one node"
    what = f"has {counted(len(nodes), 'node')}, {each}" if len(nodes) > 1 else f"is {kind}"
    if node.boot_id and len(nodes) > 1 and all(one.boot_id == node.boot_id for one in nodes):
        what = f"is one machine that acts as {len(nodes):,} nodes"
        if roll > len(nodes):  # nothing says where the others are
            what = f"has {roll:,} nodes; the results describe one machine that acts as "
            what += f"{len(nodes):,} of them"
        return f"{what}, of which {each} sees {listing(parts)}"
    if roll > len(nodes):
        seen = f"{len(nodes):,}, {each}" if len(nodes) > 1 else "one,"
        what = f"has {roll:,} nodes; the results describe {seen}"
    return f"{what} with {listing(parts)}"


def _layout(node: Machine) -> str:
    gpus = [(gpu.name, gpu.numa) for gpu in node.gpus]
    return repr((node.cpu.model, len(node.cpu.cores), gpus, node.links))


def _memory_gib(node: Machine) -> int | None:
    return node.memory_bytes and round(node.memory_bytes / 2**30)


def _nvlinks(node: Machine) -> int | None:
    pairs = combinations((gpu.index for gpu in node.gpus), 2)
    return sum(nvlink_count(node, *pair) for pair in pairs) if node.links and node.gpus else None


def _rdma_gbit(node: Machine) -> float | None:
    ports = [nic for nic in node.nics if nic.rdma]
    return sum(nic.speed_gbit or 0 for nic in ports if nic.active) if ports else None


def _least(read: Callable[[Gpu], float | None]) -> Callable[[Machine], int | None]:
    return lambda node: min(map(round, filter(None, map(read, node.gpus))), default=None)


# The facts that the nodes of one system should share: what each is called, and how it is read.
_SHARED: dict[str, tuple[str, Callable[[Machine], _Value | None]]] = {
    "cpu": ("processor", lambda node: node.cpu.model),
    "cores": ("core count", lambda node: len(node.cpu.cores) or None),
    "memory": ("memory (GiB)", _memory_gib),
    "governor": ("CPU governor", lambda node: node.cpu.governor),
    "kernel": ("kernel", lambda node: node.kernel),
    "gpus": ("GPU count", lambda node: len(node.gpus) if node.is_probed else None),
    "gpu": ("GPU model", lambda node: frozenset(gpu.name for gpu in node.gpus if gpu.name) or None),
    "gpu_memory": ("GPU memory (GiB)", _least(lambda gpu: (gpu.memory_bytes or 0) // 2**30)),
    "sm_clock": ("top GPU clock (MHz)", _least(lambda gpu: gpu.max_sm_mhz)),
    "memory_clock": ("GPU memory clock (MHz)", _least(lambda gpu: gpu.max_memory_mhz)),
    "power_limit": ("GPU power limit (W)", _least(lambda gpu: gpu.power_limit_w)),
    "pcie_width": ("narrowest GPU link (lanes)", _least(lambda gpu: gpu.pcie.width)),
    "pcie_generation": ("PCIe generation", _least(lambda gpu: gpu.pcie.generation)),
    "nvlinks": ("NVLinks between all pairs", _nvlinks),
    "rdma": ("active RDMA ports (Gbit/s in all)", _rdma_gbit),
}


@dataclass(frozen=True, kw_only=True)
class NodeFinding(Finding):
    urgency = 30
    hosts: list[str]


@dataclass(frozen=True, kw_only=True)
class DimmPopulation(NodeFinding):
    kind: str = "dimm-population"
    population: Population
    is_of_all_nodes: bool  # of those whose modules are described


@dataclass(frozen=True, kw_only=True)
class NodeDifference(NodeFinding):
    kind: str = "node-difference"
    casts_doubt = False
    fact: str  # a key of _SHARED
    usual: _Value
    usual_count: int
    values: list[_Value]  # of the hosts that differ


@dataclass(frozen=True, kw_only=True)
class OneMachine(NodeFinding):
    kind: str = "one-machine"
    priority = 0


def analyze(context: Analysis) -> Iterator[Finding]:
    varied = context.options.memory_study
    for system, nodes in context.systems.items():
        yield from _memory(system, nodes, is_varied=system in varied)
        yield from _differences(system, nodes)
        for boot, group in grouped(nodes, lambda node: node.boot_id).items():
            if boot and len(group) > 1:
                yield OneMachine(system=system, severity="notable", hosts=_hosts(group))


def _hosts(nodes: list[Machine]) -> list[str]:
    return [node.host for node in nodes]


def _memory(system: str, nodes: list[Machine], *, is_varied: bool) -> Iterator[Finding]:
    populations = grouped(nodes, population_of)
    for population, group in populations.items():
        if population:
            is_fault = population.balance == "unbalanced" and not is_varied
            yield DimmPopulation(
                system=system,
                severity="problem" if is_fault else "detail",
                hosts=_hosts(group),
                population=population,
                is_of_all_nodes=len(populations) == 1,
            )


def _differences(system: str, nodes: list[Machine]) -> Iterator[Finding]:
    sizes = [node.memory_bytes for node in nodes if node.memory_bytes]
    # Firmware keeps a little more on some nodes than on others.
    has_equal_memory = bool(sizes) and max(sizes) < 1.01 * min(sizes)
    for fact, (_, read) in _SHARED.items():
        by_value = {v: group for v, group in grouped(nodes, read).items() if v is not None}
        if len(by_value) > 1 and not (fact == "memory" and has_equal_memory):
            usual, *others = sorted(by_value, key=lambda value: -len(by_value[value]))
            odd = [node for value in others for node in by_value[value]]
            yield NodeDifference(
                system=system,
                severity="problem",
                hosts=_hosts(odd),
                fact=fact,
                usual=usual,
                usual_count=len(by_value[usual]),
                values=[value for value in others for _ in by_value[value]],
            )


@describe.register
def _describe_dimm_population(finding: DimmPopulation, context: Evaluation) -> Text:
    population, where = finding.population, context.name(finding.configurations[0])
    if not finding.is_of_all_nodes:
        where = f"{listing(finding.hosts, 4)} in {where}"
    verdict = "cannot be judged" if population.balance == "unknown" else f"is {population.balance}"
    modules = modules_text(population) + (", as declared" if population.declared else "")
    cost = "That costs memory bandwidth; STREAM with every channel filled alike would show how much"
    data = {"balance": population.balance, "hosts": finding.hosts, "declared": population.declared}
    return Text(
        f"The memory population of {where} ({modules}) {verdict}: {layout_text(population)}.",
        f"{cost}." if finding.severity == "problem" else "",
        data=data,
    )


@describe.register
def _describe_node_difference(finding: NodeDifference, context: Evaluation) -> Text:
    name, _ = _SHARED[finding.fact]
    odd = zip(map(_value_name, finding.values), finding.hosts, strict=True)
    return Text(
        f"The nodes of {context.name(finding.configurations[0])} differ in {name}: "
        f"{_value_name(finding.usual)} on {counted(finding.usual_count, 'node')}, but "
        f"{listing((f'{value} on {host}' for value, host in odd), 4)}.",
        "A job that spans them runs at the pace of the slowest, and their results may differ.",
        data={"fact": name, "hosts": finding.hosts},
    )


def _value_name(value: _Value) -> str:
    if isinstance(value, frozenset):
        return listing(sorted(value))
    return value if isinstance(value, str) else digits(value, 4)


@describe.register
def _describe_one_machine(finding: OneMachine, context: Evaluation) -> Text:
    return Text(
        f"The nodes {listing(finding.hosts, 4)} of {context.name(finding.configurations[0])} run "
        "on one kernel, so results between them show that the software works, but not what a "
        "network can do.",
        data={"hosts": finding.hosts},
    )


def _node_prose(context: Evaluation) -> list[Block]:
    """The findings about the nodes, but for balanced memory, whose modules the table has."""
    return context.prose(
        one
        for one in sorted(context.found(NodeFinding), key=lambda finding: finding.kind)
        if not (isinstance(one, DimmPopulation) and one.population.balance == "balanced")
    )


def _title(context: Evaluation) -> str:
    return "Systems" if len(context.configurations) > 1 else "System"


TOPIC = Topic(0, analyze, section=TopicSection("system", _title, system_blocks))
