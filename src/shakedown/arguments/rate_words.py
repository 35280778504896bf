"""Words and bars for rates and their shares of a peak."""

import re
from collections.abc import Callable, Iterable, Sequence

from shakedown.analysis.dimensions import DATASET_SIZE, WHERE, names_in, number, speed, value_of
from shakedown.analysis.peaks import gpus_behind
from shakedown.analysis.scaling import problem_parameters
from shakedown.arguments.attained import Attained, known_causes
from shakedown.arguments.scores import healthy_text, limit_of
from shakedown.core.wording import capital, counted, joined, percent, uncapital, with_detail
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.hardware import confirming_tests, likely_causes
from shakedown.document.ranges import range_origin
from shakedown.document.results import automatic, quantity, setting, shown_in
from shakedown.model import COUNTS, OUR_PROGRAM
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.clocks import loaded_clock

MAX_BARS = 12
ASK_WHY = "This passes, but ask the vendor why it is less than healthy parts give."
_PRECISIONS = {"fp64": "double precision", "fp32": "single precision"}


def rounded(value: float, unit: str) -> str:
    """To three digits, even a peak that happens to be a whole number."""
    return quantity(float(f"{value:.3g}"), unit)


def rate(row: Result, per: float = 1) -> str:
    return rounded(value_of(row) / per, row.unit)


def span(values: Iterable[float], words: Callable[[float], str] = percent) -> str:
    """Such as "62% to 83%", or one value where the ends read alike."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys([words(ordered[0]), words(ordered[-1])]))


def rate_span(values: Iterable[float], unit: str) -> str:
    text = span(values, lambda value: rounded(value, unit))
    return re.sub(r"^(\S+) (.+) to (\S+ (?:.illion )?)\2$", r"\1 to \3\2", text)  # the unit once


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
        if re.fullmatch(r"[a-z]+ [a-z ]+(?<!ic|.s)s", name):  # a plural, as "seismic waves" is
            return f"Shakedown's {name} code" if row.program == OUR_PROGRAM else f"the {name} code"
    is_ours = row.definition.unofficial and row.program == OUR_PROGRAM
    return f"Shakedown's {name}" if is_ours else name


def system_of(row: Result, context: Evaluation) -> str:
    """Its system's name, where there are several."""
    return context.name(row.configuration) if context.on_system(row) else ""


def bar_label(row: Result, among: Iterable[Result], context: Evaluation, *words: str) -> str:
    """The words, after the system's name if the bars are of several."""
    if any(other.configuration != row.configuration for other in among):
        return joined(context.name(row.configuration), *words)
    return capital(joined(*words).removeprefix("the "))


def against_peak(one: Attained, context: Evaluation) -> str:
    """Such as "3,080 GB/s of a peak of 3,350 GB/s, where healthy parts give 2,970–3,130 GB/s"."""
    peak = f" of a peak of {rounded(one.peak.value, one.peak.unit)}" if one.peak else ""
    text = rate(one.row) + peak + context.on_system(one.row)
    limit = limit_of(one.row, context)
    if not (limit and limit.healthy):
        return text
    about = "about " if limit.healthy[0] == limit.healthy[1] else ""  # one figure is no range
    healthy = with_detail(healthy_text(limit, one.row.unit), range_origin(limit, one.row))
    give = "the reference is" if limit.is_from_examples else "healthy parts give"
    return f"{text}, where {give} {about}{healthy}"


def slowest_device(one: Attained, context: Evaluation) -> str:
    """A clause on the spread of like devices, or "" if there is one device."""
    if len(one.peers) < 2:
        return ""
    slowest = min(one.peers, key=speed)
    devices = counted(len(one.peers), "gpus" if one.device == "gpu" else "nodes")
    gap = 1 - speed(slowest) / max(map(speed, one.peers))
    if gap <= context.margin:
        within = percent(max(gap, 0.001))
        return f"the {devices} tested{context.on_system(one.row)} agree within {within}"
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
    name = code_name(one.row, context)
    return f"Test {name} again on an idle node, and ask the vendor to explain the gap if it stays."


def guest_cause(one: Attained, context: Evaluation) -> str | None:
    """Why a guest's CPU cannot be held to its peak."""
    machine = context.machine(one.row)
    if one.device != "cpu" or not (machine and machine.virtual):
        return None
    cores = (number(one.row, "threads") or 1) * (number(one.row, "ranks") or 1)
    which = counted(cores, "core") if cores > 1 else "cores"
    return (
        f"For {code_name(one.row, context)} this says little of the CPU, because its "
        f"{which} are a virtual machine's share of a host, and may be hardware threads."
    )


def share_bars(
    labelled: Sequence[tuple[str, Attained]], context: Evaluation, *, each: bool = False
) -> Bars:
    """Shares of peak, with what a fallen clock allows. With `each`, rates are one device's."""
    bars, rows = [], [one.row for _, one in labelled]
    for label, one in labelled:
        is_arithmetic = one.row.ceiling_kind in ("arithmetic", "vector")
        clock = loaded_clock(one.row, context) if is_arithmetic else None
        is_lowered = clock and clock.has_fallen and clock.share_of(one.row, one.peak)
        devices = devices_used(one.row, one.device)[0] if each else 1
        bars.append(
            Bar(
                bar_label(one.row, rows, context, label),
                100 * one.share,
                f"{percent(one.share)} · {rate(one.row, devices)}",
                context.name(one.row.configuration),
                limit=100 * clock.share if clock and is_lowered else None,
                status="weak" if one.status == "weak" else "neutral",
            )
        )
    return Bars("Share of peak (%)", bars, [Mark(100, "peak")], "what its clock allows")


def rate_bars(
    labelled: Sequence[tuple[str, Result]], context: Evaluation, peak: float | None = None
) -> Bars:
    """Results of one unit, each under its label."""
    divisor, unit = shown_in(max(value_of(row) for _, row in labelled), labelled[0][1].unit)
    bars = [
        Bar(
            bar_label(row, (other for _, other in labelled), context, label),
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


def setting_words(row: Result, name: str) -> str:
    """One parameter with its value, by what it means where its name is a code."""
    value, declared = row.settings[name], row.definition.parameter(name)
    if name == "precision":
        return str(value).upper()
    if declared.quantity and not declared.label and isinstance(value, int):
        return f"{declared.quantity.replace('_', ' ')} {value:,}"
    return setting(row, name).replace(f"{name} = ", f"{name.replace('_', ' ')} ")


def work_words(row: Result) -> str:
    """Which problem it solved, at whatever size: "NVE liquid"."""
    how = names_in(row, (DATASET_SIZE, "precision", "device"))
    names = (name for name in problem_parameters(row) if name in row.params and name not in how)
    return joined(*(setting(row, name) for name in names))


def case_words(
    row: Result,
    among: Iterable[Result],
    without: Iterable[str] = (),
    *,
    automatic_too: bool = False,
) -> str:
    """What tells it from the other cases of its benchmark and system."""
    like = [
        o for o in among if (o.benchmark, o.configuration) == (row.benchmark, row.configuration)
    ]
    omitted = {*names_in(row, (*WHERE, *without)), *(() if automatic_too else automatic(row))}
    names = [
        name
        for name in row.params
        if name not in omitted and any(o.settings.get(name) != row.settings[name] for o in like)
    ]
    names.sort(key=lambda name: name not in row.definition.name_order)
    if "gpus" in names or ("device" in names and "ranks" not in names):
        names = [name for name in names if name != "ranks"]
    if "device" in names:
        names = [name for name in names if name == "device" or name not in COUNTS]
    return joined(*(setting_words(row, name) for name in names))


def devices_used(row: Result, device: str) -> tuple[int, str]:
    """How many GPUs it used, or else nodes, and that noun."""
    return (
        (gpus_behind(row), "GPU") if device == "gpu" else (int(number(row, "nodes") or 1), "node")
    )
