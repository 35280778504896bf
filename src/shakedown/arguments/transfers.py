"""Transfers between host and GPU: against the link, by host memory, and from all GPUs at once."""

from dataclasses import replace

from shakedown.analysis.ceilings import gpu_of
from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    is_on_cpu,
    key_without,
    median_result,
    number,
    param,
    speed,
    value_of,
)
from shakedown.analysis.evidence import disturbance
from shakedown.analysis.throughput import SLOWED, copies_of
from shakedown.analysis.topology import pcie_switches
from shakedown.analysis.transfers import (
    DIRECTION,
    HostTransfers,
    host_rows,
    host_transfers,
    memory_kind,
)
from shakedown.arguments.base import Argument, Assessment, Score, severity
from shakedown.arguments.scores import healthy_text, limit_of, score_of, share_of_peak, status_of
from shakedown.arguments.unjudged import unjudged, without_fault
from shakedown.core.wording import capital, counted, digits, joined, listing, percent, size, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Axis, Bar, Bars, Line, Lines, Mark, Point, Status
from shakedown.document.results import quantity, setting
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.references import SlowVirtualLink
from shakedown.topics.shapes import Lopsided

_MAX_SYSTEMS = 4
_UNEVEN = 0.8  # of the faster direction, or of the median GPU
_SATURATED = 0.75  # of a shared link or of the host's memory


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    if not (systems := host_transfers(context)):
        return unjudged("transfers", "the test of transfers", host_rows(context), context)
    systems.sort(key=lambda one: (severity(_status(one, context)), speed(one.row)))
    worst, status = systems[0], _status(systems[0], context)
    is_slowed, virtual = _at_once(worst) < SLOWED, _slow_virtual_links(worst, context)
    pinning = _pinning(worst)
    if is_slowed:
        # Taking turns is no remedy: together the GPUs still move more than one does.
        each = _rate(value_of(worst.together[0].lone) * _at_once(worst))
        gpus = counted(copies_of(worst.together[0].together[-1]), "GPU")
        advice = f"Overlap loading with work: when {gpus} copy at once, each gets {each}."
        action = (
            f"Plan on {each} a GPU for codes "
            "that load or save on all GPUs in step, and keep data on the GPUs where possible."
        )
    elif virtual:
        advice = "If your work moves much data to the GPU, ask the provider why that is slow."
        action = "Measure again on bare metal, which would tell the hypervisor from the hardware."
    else:
        advice, action = "", "Keep data on the GPU between steps, and overlap transfers with work."
    if pinning:
        fast, slow, gain = pinning
        action += f" Allocate transfer buffers as {fast} memory."
        if not is_slowed:
            advice = f"Copy with {fast} memory, which is up to {gain} as fast as {slow}"
            advice += ", and ask the provider why even that is slow." if virtual else "."
    return [
        Argument(
            name="transfers",
            section=worst.row.benchmark,
            claim=_claim(worst, context),
            exhibit=_by_size(systems, context) or _figure(systems[:_MAX_SYSTEMS], context),
            evidence=_evidence(systems, context),
            cause=_shared_cause(worst, context) if is_slowed else _link_cause(worst, context),
            action=action,
            status=status,
            weight=0.6 if context.ceiling(worst.row) else 0.3,
            summary=_summary(systems, context),
            advice=advice,
            scores=_scores(systems, context),
            covers=[*context.found(SlowVirtualLink), *context.found(Lopsided)],
        )
    ]


def _rate(value: float) -> str:
    return quantity(value, "GB/s", 3)


def _at_once(system: HostTransfers) -> float:
    """The share of its lone rate that each GPU keeps when the most copy together."""
    return next((one.share(one.together[-1]).value for one in system.together), 1)


def _slow_virtual_links(system: HostTransfers, context: Evaluation) -> list[SlowVirtualLink]:
    found = context.found(SlowVirtualLink)
    return [one for one in found if one.configurations == [system.row.configuration]]


def _status(system: HostTransfers, context: Evaluation) -> Status:
    status = min((status_of(row, context) for case in system.full for row in case), key=severity)
    is_weak = _at_once(system) < SLOWED or _slow_virtual_links(system, context)
    return "weak" if is_weak else without_fault(status)


def _memory(row: Result) -> str:
    return setting(row, name) if (name := memory_kind(row)) else ""


def _pinning(system: HostTransfers) -> tuple[str, str, str] | None:
    """The faster and the slower kind of host memory, and the widest gap between them."""
    full = {param(case[0], DIRECTION): median_result(case) for case in system.full}
    pairs = [
        (full[param(row, DIRECTION)], row)
        for row in map(median_result, system.reduced)
        if param(row, DIRECTION) in full
    ]
    gains = [(speed(fast) / speed(slow), _memory(fast), _memory(slow)) for fast, slow in pairs]
    gain, fast, slow = max(gains, default=(1, "", ""))
    return (fast, slow, times(gain)) if fast and gain > 1 / SLOWED else None


def _claim(system: HostTransfers, context: Evaluation) -> str:
    row, where = system.row, context.on_system(system.row)
    if _at_once(system) < SLOWED:
        gpus = counted(copies_of(system.together[0].together[-1]), "GPU")
        kept = percent(_at_once(system))
        return f"With {gpus} copying at once{where}, each keeps {kept} of its host bandwidth"
    if share := share_of_peak(row, context):
        only = "only " if status_of(row, context) in ("weak", "fault") else ""
        most = " on most GPUs" if _laggard(system) else ""
        which = "Large host" if _faster_size(row, context) else "Host"
        return f"{which} transfers{where} reach {only}{percent(share)} of the link{most}"
    fastest = median_result(system.full[-1])
    if speed(row) < _UNEVEN * speed(fastest):
        slow, fast = (setting(one, DIRECTION) for one in (row, fastest))
        return f"Transfers{where} are slower from {slow} than from {fast}"
    return f"Host transfers{where} run at {_rate(value_of(row))}"


def _by_direction(cases: list[list[Result]]) -> str:
    rows = [median_result(case) for case in cases]
    if len(rows) > 1 and len({_rate(value_of(row)) for row in rows}) == 1:
        return f"{_rate(value_of(rows[0]))} each way"
    return listing(f"{_rate(value_of(row))} from {setting(row, DIRECTION)}" for row in rows)


def _laggard(system: HostTransfers) -> str:
    """A clause on the slowest GPU, if the median would hide it."""
    slowest = min((row for case in system.full for row in case), key=speed)
    if speed(slowest) >= _UNEVEN * speed(system.row):
        return ""
    return f", but the slowest GPU manages {_rate(value_of(slowest))}"


def _from_where(system: HostTransfers, context: Evaluation) -> str:
    """Where cores were tried in turn, only the best one's rates are taken."""
    own = (row for row in host_rows(context) if row.configuration == system.row.configuration)
    cores = {row.params["core"] for row in own if "core" in row.params}
    return ", from its best core," if len(cores) > 1 else ""


def _also_slowed(systems: list[HostTransfers], context: Evaluation) -> str:
    slowed = (one.row.configuration for one in systems[1:] if _at_once(one) < SLOWED)
    return listing(map(context.name, slowed), 3)


def _also_weak(systems: list[HostTransfers], context: Evaluation) -> str:
    """The other systems whose lone copies are slow."""
    alone = (one for one in systems[1:] if _at_once(one) >= SLOWED)
    weak = (one.row.configuration for one in alone if _status(one, context) == "weak")
    return listing(map(context.name, weak), 3)


def _evidence(systems: list[HostTransfers], context: Evaluation) -> str:
    system, row = systems[0], systems[0].row
    first = f"One GPU alone{_from_where(system, context)} moves {_by_direction(system.full)}"
    if healthy := healthy_text(limit_of(row, context), row.unit):
        first += f", where healthy links give {healthy}"
    more = []
    if system.together:
        most = system.together[0].together[-1]
        more.append(f"the {counted(copies_of(most), 'GPU')} together move {_rate(value_of(most))}")
    if system.reduced:  # last, or the total would read as this memory's too
        kind, who = _memory(system.reduced[0][0]), "one" if more else "it"
        more.append(f"with {kind} memory {who} moves {_by_direction(system.reduced)}")
    text = f"{first}{_laggard(system)}." + (f" {capital(', and '.join(more))}." if more else "")
    if weak := _also_weak(systems, context):
        text += f" Transfers fall short on {weak} too."
    others = _also_slowed(systems, context)
    return text + (f" Copying at once also slows the GPUs of {others}." if others else "")


def _summary(systems: list[HostTransfers], context: Evaluation) -> str:
    system, row = systems[0], systems[0].row
    text = f"Data moves between host and GPU{context.on_system(row)} at {_rate(value_of(row))}"
    if _at_once(system) < SLOWED:
        each = _rate(value_of(system.together[0].lone) * _at_once(system))
        text += f", but at {each} when the GPUs copy at the same time"
        if others := _also_slowed(systems, context):
            text += f", which also slows {others}"
    elif _slow_virtual_links(system, context):
        text += ", less than on healthy machines, likely because of this virtual machine's set-up "
        text += "or its neighbours"
    text += _laggard(system)
    if weak := _also_weak(systems, context):
        text += f", and it is slow on {weak} too"
    if _pinning(system):
        slowest = median_result(system.reduced[0])
        text += f"; with {_memory(slowest)} memory it falls to {_rate(value_of(slowest))}"
    return f"{text}."


def _link_cause(system: HostTransfers, context: Evaluation) -> str | None:
    row, fastest = system.row, median_result(system.full[-1])
    if speed(row) < _UNEVEN * speed(fastest):
        return (
            "Likely the host's processor or chipset and not the link, because a link is as fast "
            f"both ways, and the slower direction gets only {percent(speed(row) / speed(fastest))} "
            "of the other's rate."
        )
    link, machine = context.ceiling(row), context.machine(row)
    gpu = gpu_of(row, machine) if machine else None
    if not (link and gpu and gpu.pcie.generation and gpu.pcie.width):
        return None
    seen = f"the driver reports a PCIe Gen{gpu.pcie.generation} link of {gpu.pcie.width} lanes"
    if _slow_virtual_links(system, context) and gpu.pcie.width == gpu.pcie.max_width:
        cause = (
            f"Likely the hypervisor or another guest, because {seen}, which is the card's full "
            "width, and the system is a virtual machine."
        )
        if top := _faster_size(row, context):
            cause += f" From {setting(top, DIRECTION)} the link can do more: copies of "
            cause += f"{_size(top)} reach {_rate(value_of(top))}."
        return cause
    if (share_of_peak(row, context) or 0) < _SATURATED:
        return None
    which = f" with {_memory(row)} memory" if system.reduced and _memory(row) else ""
    return (
        f"The link caps the rate{which}, because {seen}, and the way to the host carries at "
        f"most {_rate(link.value)}, packet headers included."
    )


def _shared_cause(system: HostTransfers, context: Evaluation) -> str | None:
    """What the GPUs share: the links of their switches, or else the host's memory."""
    lone, most = system.together[0].lone, system.together[0].together[-1]
    machine, link = context.machine(most), context.ceiling(lone)
    if machine and (switches := pcie_switches(machine)):
        links = len(machine.gpus) - sum(len(group) - 1 for group in switches)
        wiring = (
            f"the topology puts the {len(machine.gpus)} GPUs behind PCIe switches with "
            f"{counted(links, 'link')} to the host in all"
        )
        used = value_of(most) / (links * link.value) if link else 0
        if link and copies_of(most) == len(machine.gpus) and _SATURATED <= used <= 1:
            return (
                f"They wait for each other because {wiring}, and together they fill "
                f"{percent(used)} of those links' {_rate(links * link.value)}."
            )
        return f"Likely shared links, because {wiring}."
    triads = [
        value_of(row)
        for row in context.best
        if row.configuration == most.configuration
        and row.metric_info.reference == "triad"
        and is_on_cpu(row)
    ]
    if triads and value_of(most) >= _SATURATED * max(triads):
        return f"Likely the host's memory, because the CPUs get only {_rate(max(triads))} from it."
    return None


def _scores(systems: list[HostTransfers], context: Evaluation) -> list[Score]:
    system, where = systems[0], context.on_system(systems[0].row)
    weak, slowed = (
        f" (weak on {names} too)" if names else ""
        for names in (_also_weak(systems, context), _also_slowed(systems, context))
    )
    scores = [score_of(f"Host–GPU transfers{where}{weak}", system.full[0], context)]
    if system.together:
        most, kept = system.together[0].together[-1], _at_once(system)
        scores.append(
            Score(
                f"Transfers with {counted(copies_of(most), 'GPU')} at once{where}{slowed}",
                f"each keeps {percent(kept)} of its speed",
                status="weak" if kept < SLOWED else "good",
                rows=[most],
            )
        )
    scores = scores[::-1] if _at_once(system) < SLOWED else scores
    if _pinning(system):
        row = median_result(system.reduced[0])
        share = percent(of_link) if (of_link := share_of_peak(row, context)) else ""
        measure = f"Transfers with {_memory(row)} memory{where}"
        scores.append(Score(measure, _rate(value_of(row)), share, rows=[row]))
    return scores


def _sizes(row: Result, context: Evaluation) -> list[Result]:
    """The same copy at each size, from the smallest."""
    key = key_without(row, [MESSAGE_SIZE])
    own = (one for one in context.case_headlines if key_without(one, [MESSAGE_SIZE]) == key)
    sound = (one for one in own if one.host == row.host and not disturbance(one))
    return sorted(sound, key=lambda one: number(one, MESSAGE_SIZE) or 0)


def _faster_size(row: Result, context: Evaluation) -> Result | None:
    """A smaller copy that clearly beats this one."""
    top = max(_sizes(row, context), key=speed, default=row)
    return top if SLOWED * speed(top) > speed(row) else None


def _size(row: Result) -> str:
    return size(number(row, MESSAGE_SIZE) or 0)


def _by_size(systems: list[HostTransfers], context: Evaluation) -> Figure | None:
    """For a system with one way of copying, whose bars would all be alike."""
    system = systems[0]
    curves = [_sizes(median_result(case), context) for case in system.full]
    if len(systems) > 1 or system.reduced or system.together or min(map(len, curves)) < 3:
        return None
    lines = [
        Line(
            setting(own[0], DIRECTION),
            [Point(number(row, MESSAGE_SIZE) or 0, value_of(row)) for row in own],
        )
        for own in curves
    ]
    link = context.ceiling(system.row)
    marks = [Mark(link.value, "link", "y")] if link else []
    chart = Lines(Axis("Size of a copy", "bytes"), Axis("Bandwidth (GB/s)"), lines, marks)
    small, large = (min((own[at] for own in curves), key=speed) for at in (0, -1))
    caption = (
        f"Copies of {_size(small)} get as little as {_rate(value_of(small))}, and those of "
        f"{_size(large)} at least {_rate(value_of(large))}."
    )
    return Figure(caption, lambda: chart, [row for own in curves for row in own])


def _figure(systems: list[HostTransfers], context: Evaluation) -> Figure | None:
    """Each direction of one system; of several systems, each one's slower direction."""
    bars, rows = [], []
    is_one = len(systems) == 1
    for system in systems:
        most = 2 if is_one else 1
        shown = [median_result(case) for case in (*system.full[:most], *system.reduced[:most])]
        shown += [one.together[-1] for one in system.together[:most]]
        link, name = context.ceiling(system.row), context.name(system.row.configuration)
        for row in shown:
            copies = copies_of(row)
            kind = f"each of {digits(copies)} GPUs at once" if copies > 1 else _memory(row)
            label = capital(joined(kind, setting(row, DIRECTION) if is_one else "")) or "One GPU"
            each = value_of(row) / copies
            bar = Bar(label, each, digits(each, 3), name, limit=link.value if link else None)
            bars.append(bar if is_one else replace(bar, series=name))
        rows += shown
    if len(bars) < 2:
        return None
    values = [bar.value for bar in bars]
    span = " to ".join(dict.fromkeys(digits(end(values), 3) for end in (min, max)))
    caption = f"In large copies a GPU{_from_where(systems[0], context)} gets {span} GB/s"
    if min(values) < SLOWED * max(values):
        caption += ", depending on how the copy is made"
    elif is_one and link:
        caption += f" of the {_rate(link.value)} that its link could carry"
    elif is_one:
        return None
    caption += "." if is_one else ". Each bar is of the slower direction."
    chart = Bars("Bandwidth of one GPU (GB/s)", bars, limit_name="link", is_sorted=is_one)
    return Figure(caption, lambda: chart, rows)
