"""Words and bars for rates and their shares of a peak."""

import re
from collections.abc import Callable, Iterable, Sequence

from shakedown.analysis.dimensions import number, speed, value_of
from shakedown.arguments.attained import Attained, known_causes
from shakedown.arguments.scores import healthy_text, limit_of
from shakedown.core.wording import capital, counted, joined, percent, uncapital
from shakedown.document.charts import Bar, Bars
from shakedown.document.hardware import confirming_tests, likely_causes
from shakedown.document.results import quantity, shown_in
from shakedown.model import OUR_PROGRAM
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation

MAX_BARS = 12
_PRECISIONS = {"fp64": "double precision", "fp32": "single precision"}


def rate(row: Result, per: float = 1) -> str:
    return quantity(value_of(row) / per, row.unit, 3)


def span(values: Iterable[float], words: Callable[[float], str] = percent) -> str:
    """Such as "62% to 83%", or one value where the ends read alike."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys([words(ordered[0]), words(ordered[-1])]))


def rate_span(found: Sequence[Attained]) -> str:
    text = span((one.value for one in found), lambda value: quantity(value, found[0].row.unit, 3))
    return re.sub(r"^(\S+) (.+) to (\S+) \2$", r"\1 to \3 \2", text)  # the unit once


def precision_name(precision: object) -> str:
    return _PRECISIONS.get(str(precision), str(precision).upper())


def code_name(row: Result, context: Evaluation) -> str:
    """The benchmark in the middle of a sentence, in its title's words and not by an acronym."""
    title, short = context.title(row.benchmark), context.short_name(row.benchmark)
    if re.search(rf"(?<!\w){re.escape(short)}(?!\w)", title):
        name = short
    else:
        name = re.sub(r" \(.*\)$", "", title)
        name = name if name.split(" ")[0] in short else uncapital(name)
    is_ours = row.definition.unofficial and row.program == OUR_PROGRAM
    return f"Shakedown's {name}" if is_ours else name


def system_of(row: Result, context: Evaluation) -> str:
    """Its system's name, where there are several."""
    return context.name(row.configuration) if context.on_system(row) else ""


def against_peak(one: Attained, context: Evaluation) -> str:
    """Such as "3,080 GB/s of a peak of 3,350 GB/s, where healthy parts give 2,970–3,130 GB/s"."""
    peak = f" of a peak of {quantity(one.peak.value, one.peak.unit, 3)}" if one.peak else ""
    text = rate(one.row) + peak + context.on_system(one.row)
    healthy = healthy_text(limit_of(one.row, context), one.row.unit)
    return text + (f", where healthy parts give {healthy}" if healthy else "")


def slowest_device(one: Attained, context: Evaluation) -> str:
    """A clause on the spread of like devices, or "" if there is one device."""
    if len(one.peers) < 2:
        return ""
    slowest = min(one.peers, key=speed)
    devices = counted(len(one.peers), "gpus" if one.device == "gpu" else "nodes")
    return f"the slowest of the {devices}{context.on_system(one.row)} gives {rate(slowest)}"


def sentence(*clauses: str) -> str:
    """The clauses that are not empty as one sentence, or "" without any."""
    text = "; ".join(filter(None, clauses))
    return f"{capital(text)}." if text else ""


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def shortfall_cause(one: Attained, context: Evaluation) -> str | None:
    causes = known_causes(one, context)
    return f"It is likely low because {likely_causes(causes)}." if causes else None


def shortfall_action(one: Attained, context: Evaluation) -> str:
    if causes := known_causes(one, context):
        return f"To confirm the cause, {confirming_tests(causes)}."
    return "Repeat the test on an idle node, and ask the vendor to explain the gap if it stays."


def guest_cause(one: Attained, context: Evaluation) -> str | None:
    """Why a guest's CPU cannot be held to its peak."""
    machine = context.machine(one.row)
    if one.device != "cpu" or not (machine and machine.virtual):
        return None
    cores = (number(one.row, "threads") or 1) * (number(one.row, "ranks") or 1)
    which = counted(cores, "core") if cores > 1 else "cores"
    return (
        f"This says little of the processor, because its {which} are a virtual machine's share "
        "of a host, and may be hardware threads."
    )


def share_bar(
    label: str, one: Attained, context: Evaluation, limit: float | None = None, per: float = 1
) -> Bar:
    """`limit` is a share of the peak, and `per` divides the rate that is written."""
    return Bar(
        joined(system_of(one.row, context), capital(label)),
        100 * one.share,
        f"{percent(one.share)} · {rate(one.row, per)}",
        context.name(one.row.configuration),
        limit=limit and 100 * limit,
        status="weak" if one.status == "weak" else "neutral",
    )


def rate_bars(
    labelled: Sequence[tuple[str, Result]], context: Evaluation, peak: float | None = None
) -> Bars:
    """Results of one unit, each under its label."""
    systems = {row.configuration for _, row in labelled}
    divisor, unit = shown_in(max(value_of(row) for _, row in labelled), labelled[0][1].unit)
    bars = [
        Bar(
            joined(system_of(row, context) if len(systems) > 1 else "", capital(label)),
            value_of(row) / divisor,
            rate(row),
            context.name(row.configuration),
            limit=peak and peak / divisor,
        )
        for label, row in labelled
    ]
    return Bars(unit, bars, limit_name="peak")


def extremes(found: Sequence[Attained]) -> list[Attained]:
    """As many as a figure holds: of too many, the best and the worst."""
    if len(found) <= MAX_BARS:
        return list(found)
    ordered = sorted(found, key=lambda one: (one.status != "weak", one.share, speed(one.row)))
    return ordered[: MAX_BARS // 2] + ordered[-MAX_BARS // 2 :]
