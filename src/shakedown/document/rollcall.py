"""Words for the roll call, which reports, `health`, `accept` and `compare` share."""

from collections.abc import Sequence
from dataclasses import replace

from shakedown.analysis.components import Component, hosts_of
from shakedown.analysis.failures import Failure
from shakedown.analysis.inventory import Shortfall
from shakedown.analysis.rollcall import Gap, RollCall
from shakedown.core.wording import (
    capital,
    clipped,
    counted,
    digits,
    joined,
    listing,
    plural,
    with_detail,
)
from shakedown.document.components import MOST_NODES_LISTED, component_names, numbered
from shakedown.document.results import name_of
from shakedown.machine import Gpu
from shakedown.model import INTERMITTENT
from shakedown.model.dataset import Retirement

_BASES = {
    "declared": "the site's inventory has",
    "slurm": "Slurm lists",
    "earlier": "an earlier run had",
    "siblings": "the other nodes have",
    "own-ports": "the node's other ports have",
    "board": "a whole baseboard has",
}
_GAPS = {
    "not-chosen": "outside what the run was asked to cover",
    "reserved": "in a reservation, which slurm.reservation can name",
    "held": "held by the job that the run was started from",
    "busy": "busy with another job when the run began",
    "fewer-gpus": "with fewer GPUs than the jobs ask for; choose such nodes with --nodes",
    "no-result": "no case gave a value there",
    "omitted": "like devices have one",
}
_ENDINGS = {
    "failed": "lost, with no sign that the hardware is at fault",
    **{kind: kind for kind in ("unfinished", "skipped", "excluded")},
}
_FAILED = {"crash": "failed", "hang": "hung", "wrong-answer": "gave a wrong answer"}


def _place(components: Sequence[Component]) -> str:
    """Where cases ran. A case that fails on the processors, say, tells only of their node."""
    return component_names(
        part if part.ids or part.kind == "gpu" else replace(part, kind="node")
        for part in components
    )


def _nodes_named(components: Sequence[Component]) -> str:
    hosts = hosts_of(components)
    names = component_names(Component(part.system, part.hosts) for part in components)
    if len(hosts) > MOST_NODES_LISTED:  # the names then start with their number
        return names
    return f"{plural('node', len(hosts)) if hosts else 'system'} {names}"


def gap_text(gap: Gap) -> str:
    reason = clipped(gap.reason or _GAPS[gap.kind], 300).rstrip(".")
    if gap.test:
        device, precision, gpus = map(gap.test.params.get, ("device", "precision", "gpus"))
        on = counted(gpus, "GPU") if isinstance(gpus, int) else str(device or "").upper()
        test = with_detail(name_of(gap.test), joined(on, str(precision or "")))
        return f"There is no result of {test} for {_place(gap.components)}: {reason}."
    if not gap.rows:
        return f"There is no current result for {_place(gap.components)}: {reason}."
    names = listing(dict.fromkeys(map(name_of, gap.rows)), 4)
    placed = [part for part in gap.components if part.hosts]
    where = f" on {_place(placed)}" if placed else ""
    cases = f"{counted(len(gap.rows), 'case')} of {names}{where}"
    return f"{cases} {'was' if len(gap.rows) == 1 else 'were'} {_ENDINGS[gap.kind]}: {reason}."


def shortfall_text(short: Shortfall) -> str:
    parts, nodes = short.components, _nodes_named(short.components)
    has = "have" if len({part.hosts for part in parts}) > 1 else "has"
    against = f"where {_BASES[short.basis or 'siblings']} {digits(short.expected, 4)}"
    ids = list(dict.fromkeys(name for part in parts for name in part.ids))
    match short.kind:
        case "gpu-problem":
            return f"The GPUs of {nodes} could not be probed: {(short.problem or '').rstrip('.')}."
        case "gpu-missing" if short.is_doubtful:
            found = f"results for {counted(short.found, 'GPU')}" if short.found else "no NVIDIA GPU"
            return f"GPUs may be untested: {nodes} {has} {found} {against}."
        case "gpu-missing":
            absent = listing(map(_gpu_named, short.lost))
            if ids and not absent:
                absent = numbered("GPU", ids)
            claim = f"{capital(nodes)} {has} {counted(short.found, 'GPU')} {against}"
            return f"{claim}; missing: {absent}." if absent else f"{claim}."
        case "memory-missing" | "cores-missing":
            unit = "GiB of memory" if short.kind == "memory-missing" else "cores"
            return f"{capital(nodes)} {has} {digits(short.found, 4)} {unit} {against}."
        case "port-slow":
            return f"{capital(_place(parts))}: {digits(short.found, 4)} Gb/s {against}."
    if short.basis == "own-ports":
        against = f"of {digits(short.expected, 4)} on the compute fabric"
    state = "down" if short.kind == "port-down" else "missing"
    claim = f"{capital(nodes)} {has} {counted(short.found, 'active port')} {against}"
    return f"{claim}; {state}: {listing(ids)}." if ids else f"{claim}."


def _gpu_named(gpu: Gpu) -> str:
    known = joined(f"serial {gpu.serial}" if gpu.serial else None, gpu.pci_address, gpu.uuid)
    return f"GPU {gpu.index} of the earlier run ({known})" if known else f"GPU {gpu.index}"


def failure_text(failure: Failure, components: Sequence[Component] = ()) -> str:
    """The failure in a sentence, about `components` if several failed in just this way."""
    rows, days = failure.rows, sorted({date[:10] for date in failure.dates})
    when = f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"
    names = listing(dict.fromkeys(map(name_of, rows)), 4)
    where = _place(components or [failure.component])
    each = "each of " if len(components) > 1 else ""
    is_unsteady = failure.state == "present" and all(INTERMITTENT in row.flags for row in rows)
    since = {
        "present": "",
        "intermittent": ", and later passed there",
        "past": ", before a later run passed or the part was replaced",
    }["intermittent" if is_unsteady else failure.state]
    reasons = dict.fromkeys((row.reason or "no reason recorded").rstrip(".") for row in rows)
    said = "; ".join(clipped(reason, 200) for reason in list(reasons)[-2:])
    # One launch runs all of a sweep's message sizes.
    launches = {
        (date, *row.evidence) if row.evidence and row.definition.tagged("message_size") else at
        for at, (row, date) in enumerate(zip(rows, failure.dates, strict=True))
    }
    count = f"{counted(len(launches), 'launch')} of {names}"
    return f"On {each}{where}, {count} {_FAILED[failure.kind]} {when}{since}: {said}."


def not_tested_texts(call: RollCall) -> list[str]:
    """All that is missing, broken or untested, except cases that do not apply."""
    failed = [failure for failure in call.failures if failure.state != "past"]
    return [
        *(gap_text(gap) for gap in call.gaps if not (gap.rows and gap.is_expected)),
        *map(shortfall_text, call.shortfalls),
        *map(failure_text, failed),
    ]


def retirement_text(retirement: Retirement) -> str:
    return (
        f"{retirement.host or retirement.system} was returned or retired on "
        f"{retirement.date[:10]} ({retirement.reason}), and its results count nowhere."
    )
