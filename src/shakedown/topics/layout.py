"""What the topics' tables and figures share: the names of rows, and captions."""

import math
from collections.abc import Collection, Hashable, Sequence

from shakedown.analysis.dimensions import (
    SCALING,
    WHERE,
    constant,
    differing,
    in_order,
    names_metric,
    thinned,
    value_of,
)
from shakedown.core.wording import digits, joined, listing, plus_minus, with_detail
from shakedown.document.results import (
    automatic,
    metric_name,
    settings_of,
    shown_in,
)
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation

WIDE_INTERVAL = 0.1  # from this half-width on, ± misleads
_MAX_COLUMNS = 8


def case_names(
    rows: Sequence[Result],
    without: Collection[str] = WHERE,
    *,
    metrics: bool = True,
    defaults: bool = True,
) -> list[str]:
    """What tells each row from the others. With `defaults`, one with no variant is "default"."""
    omitted = {*constant(rows), *without}
    metrics = metrics and len({row.metric for row in rows}) > 1
    # An automatic size is left out, unless it stands beside chosen ones.
    chosen = {name for row in rows for name in row.params.keys() - automatic(row)} | {"size"}
    # The others imply these two, except beside a case that has another value.
    kept = {"copies"} if any(row.params.get("copies") != 1 for row in rows) else set()
    if len({(row.has("weak"), row.has("strong")) for row in rows}) > 1:
        kept.update(SCALING)
    return [
        joined(
            "default" if defaults and is_default else "",
            settings_of(row, omitted | (automatic(row) - chosen), kept),
            metric_name(row) if metrics and not names_metric(row) else "",
        )
        for row, is_default in zip(rows, named_default(rows, omitted), strict=True)
    ]


def named_default(rows: Sequence[Result], without: Collection[str]) -> list[bool]:
    """Whether each row is a case without a variant that stands beside the same case with one."""
    varied = {_work(row) for row in rows if "variant" in row.params and "variant" not in without}
    return [bool(varied) and "variant" not in row.params and _work(row) in varied for row in rows]


def _work(row: Result) -> Hashable:
    return frozenset(item for item in row.params.items() if item[0] != "variant")


def full_names(
    rows: Sequence[Result], context: Evaluation, without: Collection[str], *, metrics: bool = True
) -> list[str]:
    """The rows' names with their system and their program, where they differ in those."""
    systems = len({row.configuration for row in rows}) > 1
    programs = len({row.program for row in rows}) > 1
    sources = (
        joined(context.name(row.configuration) if systems else "", row.program if programs else "")
        for row in rows
    )
    pairs = zip(sources, case_names(rows, without, metrics=metrics), strict=True)
    return [": ".join(filter(None, pair)) for pair in pairs]


def shared(
    rows: Sequence[Result],
    context: Evaluation,
    without: Collection[str] = WHERE,
    *,
    named: bool = True,
) -> str:
    """What the rows have in common, for a caption, such as " (GPU, fp64) on node-a"."""
    varied = differing(rows)
    settings = settings_of(rows[0], {*varied, *without, *automatic(rows[0]) & {"size"}})
    is_one_system = named and len({row.configuration for row in rows}) == 1
    system = context.on_system(rows[0]) if is_one_system else ""
    size = "" if "size" in varied else context.at_size(rows[0])
    return with_detail("", settings) + system + size


def main_counts(counts: list[float]) -> list[float]:
    """The counts that a table has columns for: the last, and powers of two before others."""
    if len(counts) > _MAX_COLUMNS:
        doubling = [count for count in counts if math.log2(count) % 1 == 0 or count == counts[-1]]
        counts = doubling if len(doubling) > 3 else counts
    return thinned(counts, _MAX_COLUMNS)


def by_group(rows: Sequence[Result], context: Evaluation) -> list[Result]:
    """The rows with like cases together, then by group of systems, the baseline's first."""
    cases = case_names(rows, (*WHERE, context.options.group_by or ""))
    first_seen = {name: at for at, name in reversed(list(enumerate(cases)))}
    leading = {context.group(row) for row in rows if context.is_baseline(row)}
    order = sorted(
        zip(cases, rows, strict=True),
        key=lambda pair: (
            first_seen[pair[0]],
            context.group(pair[1]) not in leading,
            in_order(context.group(pair[1])),
            not context.is_baseline(pair[1]),
        ),
    )
    return [row for _, row in order]


def distinct(names: list[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name} ({names[: at + 1].count(name)})"
        for at, name in enumerate(names)
    ]


def half_width_of(row: Result) -> float | None:
    """The distance from the value to its interval's upper end, as a share of the value."""
    return row.ci_high / row.value - 1 if row.ci_high is not None and row.value else None


def interval_of(row: Result) -> str:
    """The interval as a distance from the value, which reads better than two close bounds."""
    half_width = half_width_of(row)
    if half_width is None or row.ci_low is None or row.ci_high is None:
        return ""
    if half_width < WIDE_INTERVAL:
        return plus_minus(half_width)
    if half_width > 100:  # as two launches far apart give; its bounds would fill the table
        return "over 100×"
    scale, _ = shown_in(value_of(row), row.unit)
    return f"{digits(row.ci_low / scale, 3)}–{digits(row.ci_high / scale, 3)}"


def unbroken(text: str) -> str:
    return text.replace(" ", "\u00a0", 1)


def drawn_note(shown: int, total: int, what: str) -> str:
    """A caption's sentence on a figure that had no room for everything."""
    return f" {shown} of {total:,} {what} are drawn." if shown < total else ""


def flags_note(rows: Sequence[Result]) -> str:
    """A caption's sentence on the cells that have an asterisk."""
    flags = sorted({flag for row in rows for flag in row.flags})
    return f" * Flagged {listing(flags)}." if flags else ""


def with_all_gpus(names: list[str], uses_all: list[bool]) -> list[str]:
    """The names, with "all GPUs" on those that use them, unless every one does."""
    pairs = zip(names, uses_all, strict=True)
    return [joined(name, "all GPUs" if own and not all(uses_all) else "") for name, own in pairs]


def with_hosts(rows: list[Result], names: list[str]) -> list[str]:
    if len({row.host for row in rows}) <= len({row.configuration for row in rows}):
        return names
    return [joined(name, row.host) for name, row in zip(names, rows, strict=True)]
