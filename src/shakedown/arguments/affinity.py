"""Which cores are near which GPUs, what a far one costs, and how to bind."""

import re

from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    constant,
    grouped,
    key_without,
    number,
    speed,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.topology import near_cpus
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, digits, listing, percent
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars
from shakedown.document.components import numbered, spans
from shakedown.document.results import metric_name, name_of, quantity, settings_of, unit_name
from shakedown.machine import Gpu, Machine
from shakedown.model import Scalar
from shakedown.topics.affinity import (
    AXES,
    AffinityGroup,
    AffinityMatrix,
    affinity_matrices,
    core_names,
)
from shakedown.topics.base import Evaluation

_MAX_CASES, _MAX_GROUPS = 6, 4
_SLIGHT = 0.05
_Nearness = list[tuple[str, bool, list[Scalar]]]  # cores in words, whether several, their GPUs


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    every = affinity_matrices(context)
    sound = [m for m in every if all(can_show_fault(row, context.dataset) for row in m.rows)]
    if not sound:
        rows = [row for matrix in every for row in matrix.rows]
        return unjudged("affinity", "the test of placement", rows, context)
    sizes = grouped(sound, lambda one: key_without(one.rows[0], (*AXES, MESSAGE_SIZE))).values()
    largest = [max(own, key=lambda one: number(one.rows[0], MESSAGE_SIZE) or 0) for own in sizes]
    if split := [matrix for matrix in largest if matrix.groups]:
        return [_split(max(split, key=lambda matrix: matrix.penalty), largest, context)]
    return [_no_split(largest, context)]


def _split(worst: AffinityMatrix, every: list[AffinityMatrix], context: Evaluation) -> Argument:
    first, where, loss = worst.rows[0], context.on_system(worst.rows[0]), percent(worst.penalty)
    own = [matrix for matrix in every if matrix.near and _place(matrix) == _place(worst)]
    own = sorted(own, key=lambda matrix: -matrix.penalty)[:_MAX_CASES]
    names = _case_names(own)
    what = "transfer speed" if first.has("host_link") else f"speed in {name_of(first)}"
    wired = _wired(worst, context)
    nearness = _nearness(worst, wired)
    sets = (
        f"{cores} {'are' if is_many else 'is'} near {numbered('GPU', gpus)}"
        for cores, is_many, gpus in nearness
    )
    splitting = dict.fromkeys(one.rows[0].configuration for one in (worst, *every) if one.groups)
    on_all = where and f" on {listing(map(context.name, splitting), 3)}"
    near, far = (quantity(mean, first.unit, 3) for mean in worst.means)
    second = f"At worst ({names[0]}) near" if names[0] else "Near"
    second += f" cores average {near} and far ones {far}"
    if level := [name for name, matrix in zip(names, own, strict=True) if not matrix.groups]:
        second += f"; only the {'case' if len(level) == 1 else 'cases'} {_quoted(level)}"
        second += f" {'shows' if len(level) == 1 else 'show'} no split"
    spared = f"; no such split in {_quoted(level)}" if len(level) == 1 else ""
    return Argument(
        name="affinity",
        section=first.benchmark,
        claim=f"A program{where} loses up to {loss} of its {what} on the wrong core",
        exhibit=_figure(own, names, where),
        evidence=f"{capital(listing(sets, _MAX_GROUPS))}. {second}.",
        cause=_cause(worst, own, wired),
        action=_binding([worst, *every], context),
        weight=0.8 if worst.penalty > 2 * _SLIGHT else 0.4,
        summary=f"A program loses up to {loss} of its {what}{on_all} if it runs on a processor "
        "core far from its GPU.",
        advice=f"Have each program{on_all} run on the cores near its GPU.",
        scores=[
            Score(
                f"Core placement{where}",
                f"a far core loses up to {loss} ({_in_short(nearness)}){spared}",
                rows=worst.rows,
            ),
            *_other_systems(worst, every, context),
        ],
    )


def _place(matrix: AffinityMatrix) -> object:
    first = matrix.rows[0]
    return first.configuration, first.host, first.benchmark, first.metric


def _case_names(matrices: list[AffinityMatrix]) -> list[str]:
    firsts = [matrix.rows[0] for matrix in matrices]
    omitted = {*AXES, *constant(firsts), MESSAGE_SIZE}
    return [settings_of(row, omitted) for row in firsts]


def _quoted(names: list[str]) -> str:
    return listing(f"“{name}”" for name in names)


def _other_systems(
    worst: AffinityMatrix, every: list[AffinityMatrix], context: Evaluation
) -> list[Score]:
    systems = grouped((one for one in every if one.groups), lambda one: one.rows[0].configuration)
    return [
        Score(
            f"Core placement{context.on_system(own[0].rows[0])}",
            f"a far core loses up to {percent(max(one.penalty for one in own))}",
            rows=own[0].rows,
        )
        for system, own in systems.items()
        if system != worst.rows[0].configuration
    ]


def _gpu(index: Scalar, machine: Machine) -> Gpu:
    return next((gpu for gpu in machine.gpus if gpu.index == index), Gpu(-1))


def _wired(matrix: AffinityMatrix, context: Evaluation) -> Machine | None:
    machine = context.machine(matrix.rows[0])
    return machine if machine and _agrees(matrix.groups, machine) else None


def _agrees(groups: list[AffinityGroup], machine: Machine) -> bool:
    """Whether the topology calls just those of the cores near that measured as near."""
    tried = {core for group in groups for core in group.cores}
    return all(
        tried.intersection(near_cpus(machine, _gpu(index, machine))) == set(group.cores)
        for group in groups
        for index in group.gpus
    )


def _nearness(matrix: AffinityMatrix, wired: Machine | None) -> _Nearness:
    """The groups; with the topology, all the cores that a measured one stands for."""
    every, parts = {row.params["core"] for row in matrix.rows}, []
    every |= {core.cpus[0] for core in wired.cpu.cores} if wired else set()
    for group in matrix.groups:
        cores: list[Scalar] = group.cores
        if wired:
            near = near_cpus(wired, _gpu(group.gpus[0], wired))
            cores = [core.cpus[0] for core in wired.cpu.cores if core.cpus[0] in near] or cores
        parts.append((core_names(cores, every), len(cores) > 1, group.gpus))
    return parts


def _in_short(nearness: _Nearness) -> str:
    """Such as "even cores near GPUs 0–3, odd near 4–7"."""
    if len(nearness) > 2:
        return f"{len(nearness)} groups of near cores and GPUs"
    (cores, _, gpus), *others = nearness
    parts = [f"{cores.removeprefix('the ')} near {numbered('GPU', gpus)}"]
    parts += [f"{re.sub(r'the | ?cores? ?', '', own)} near {spans(its)}" for own, _, its in others]
    return ", ".join(parts)


def _domains(groups: list[AffinityGroup], wired: Machine | None) -> list[int]:
    """Each group's NUMA node, or none unless all are known."""
    nodes = [_gpu(group.gpus[0], wired).numa for group in groups] if wired else []
    known = [node for node in nodes if node is not None and node >= 0]
    return known if len(known) == len(groups) else []


def _cause(worst: AffinityMatrix, own: list[AffinityMatrix], wired: Machine | None) -> str | None:
    if domains := _domains(worst.groups, wired):
        places = listing(
            (
                f"{numbered('GPU', group.gpus)} to NUMA node {domain}"
                for group, domain in zip(worst.groups, domains, strict=True)
            ),
            _MAX_GROUPS,
        )
        return (
            f"A far core's data takes an extra hop, because the topology attaches {places}, "
            "exactly as the measurements group them."
        )
    if (alike := sum(matrix.groups == worst.groups for matrix in own)) > 1:
        return (
            "Likely an extra hop between the processors, because the same groups show in "
            f"{alike} of the {len(own)} kinds of copy. A description of the topology would "
            "confirm it."
        )
    return None


def _binding(matrices: list[AffinityMatrix], context: Evaluation) -> str:
    """For each of the first two systems, since their GPUs may be attached differently."""
    systems = grouped((m for m in matrices if m.groups), lambda one: one.rows[0].configuration)
    ways = (
        f"{context.on_system(one.rows[0])} under {_commands(one.groups, _wired(one, context))}"
        for one, *_ in list(systems.values())[:2]
    )
    return (
        f"Start each process{';'.join(ways)}. With Slurm, declare each GPU's cores in gres.conf "
        "and ask for the closest GPU."
    )


def _commands(groups: list[AffinityGroup], wired: Machine | None) -> str:
    commands = [f"numactl -N {node} -m {node}" for node in _domains(groups, wired)]
    commands = commands or [f"taskset -c {','.join(map(str, group.cores))}" for group in groups]
    ways = (
        f"“{command}” for {numbered('GPU', group.gpus)}"
        for command, group in zip(commands, groups, strict=True)
    )
    return listing(ways, _MAX_GROUPS)


def _figure(matrices: list[AffinityMatrix], names: list[str], where: str) -> Figure:
    first = matrices[0].rows[0]
    bars = [
        Bar(capital(name or metric_name(first)), mean, digits(mean, 3), series=side)
        for name, matrix in zip(names, matrices, strict=True)
        for side, mean in zip(("near core", "far core"), matrix.means, strict=True)
    ]
    chart = Bars(f"Mean {metric_name(first)} ({unit_name(first.unit)})", bars, is_sorted=False)
    losses = sorted(matrix.penalty for matrix in matrices if matrix.groups)
    span = " to ".join(dict.fromkeys(map(percent, (losses[0], losses[-1]))))
    scope = f" in {len(losses)} of {len(matrices)} cases" if len(losses) < len(matrices) else ""
    rows = [row for matrix in matrices for row in matrix.rows]
    return Figure(f"A far core{where} costs {span} of the speed{scope}.", lambda: chart, rows)


def _widest_spread(matrix: AffinityMatrix) -> float:
    """The most that any GPU loses from its best core to its worst."""
    columns = grouped(matrix.rows, lambda row: row.params["gpu"]).values()
    return max(1 - min(map(speed, own)) / max(map(speed, own)) for own in columns)


def _no_split(matrices: list[AffinityMatrix], context: Evaluation) -> Argument:
    widest = max(matrices, key=_widest_spread)
    first, spread = widest.rows[0], _widest_spread(widest)
    cores = numbered("core", {row.params["core"] for row in widest.rows})
    is_slight, machine = spread < _SLIGHT, context.machine(first)
    is_one_domain = machine is not None and len(machine.numa) == 1
    claim = "The choice of core makes little difference to a GPU"
    if not is_slight:
        claim = "The cores differ, but fall into no near and far groups"
    result = f"no near and far cores; they differ by up to {percent(spread)}"
    return Argument(
        name="affinity",
        section=first.benchmark,
        claim=claim,
        exhibit=None,
        evidence=f"Each GPU{context.on_system(first)} was tried from {cores}. Its worst core is "
        f"at most {percent(spread)} slower than its best.",
        cause="No core is farther than another, because the topology has a single NUMA node."
        if is_one_domain
        else None,
        action="Binding processes to particular cores is not needed for these copies."
        if is_slight
        else "Repeat the test on a quiet machine before choosing cores by it.",
        weight=0.3,
        summary=f"No core is clearly nearer to a GPU: the choice costs at most {percent(spread)}.",
        scores=[Score("Core placement", result, rows=widest.rows)],
    )
