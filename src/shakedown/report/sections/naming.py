"""Names for the rows of one figure or table: what they share goes in its caption."""

from collections.abc import Collection, Sequence

from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import PEERS, in_order
from shakedown.analysis.wording import automatic, constant, names_metric, settings_of
from shakedown.dataset import Result

WHERE = (*PEERS, "core")


def case_names(
    rows: Sequence[Result], without: Collection[str] = WHERE, *, metrics: bool = True
) -> list[str]:
    unsaid = {*constant(rows), *without}
    metrics = metrics and len({row.metric for row in rows}) > 1
    # An automatic size goes unsaid, unless it stands beside chosen ones.
    chosen = {name for row in rows for name in row.params.keys() - automatic(row)}
    names = []
    for row in rows:
        metric = row.metric if metrics and not names_metric(row) else ""
        names.append(
            ", ".join(
                filter(
                    None,
                    [
                        settings_of(row, unsaid | (automatic(row) - chosen)),
                        metric.replace("_", " "),
                    ],
                )
            )
        )
    return names


def full_names(
    rows: Sequence[Result], context: Context, without: Collection[str], *, metrics: bool = True
) -> list[str]:
    """With the system and the program, each only if the rows differ in it."""
    systems = len({row.configuration for row in rows}) > 1
    programs = len({row.program for row in rows}) > 1
    sources = (
        ", ".join([context.name(row.configuration)] * systems + [row.program] * programs)
        for row in rows
    )
    pairs = zip(sources, case_names(rows, without, metrics=metrics), strict=True)
    return [": ".join(filter(None, pair)) for pair in pairs]


def shared(rows: Sequence[Result], context: Context, without: Collection[str] = WHERE) -> str:
    """Such as " (GPU, fp64) on node-a", to follow the benchmark's name in a caption."""
    differing = rows[0].params.keys() - constant(rows)
    settings = settings_of(rows[0], {*differing, *without})
    one_system = len({row.configuration for row in rows}) == 1
    return (f" ({settings})" if settings else "") + (context.on(rows[0]) if one_system else "")


def by_group(rows: Sequence[Result], context: Context) -> list[Result]:
    """Like cases together; within them the systems by their group, the baseline's first."""
    cases = case_names(rows, (*WHERE, context.choices.group_by or ""))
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
