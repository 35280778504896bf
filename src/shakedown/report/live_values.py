"""The values of the placeholders in authors' text. One that is in any doubt stays as typed."""

from shakedown.acceptance.criteria import Criterion
from shakedown.acceptance.filters import values_among
from shakedown.acceptance.gaps import matching, why_no_match
from shakedown.analysis.dimensions import (
    PLACES,
    WHERE,
    group_by_all_except,
    median_result,
    value_of,
)
from shakedown.analysis.evidence import has_no_one_value, why_blameless
from shakedown.arguments.acceptance import judged_by
from shakedown.arguments.base import Assessment
from shakedown.config.report_options import ReportOptions
from shakedown.core.decoding import normal_key
from shakedown.core.errors import InputError, suggest
from shakedown.core.wording import listing, percent, times
from shakedown.document.results import disagreement_text, value_text, why_no_value
from shakedown.model.dataset import Result
from shakedown.report.inputs import warn
from shakedown.report.markup import escape
from shakedown.report.placeholders import KINDS, PICKS, Placeholder, Settings, filled, with_texts
from shakedown.topics.base import Evaluation

_ACCEPTANCE = {"pass": "accepted", "inconclusive": "inconclusive"}


def with_live_values(assessment: Assessment) -> ReportOptions:
    """The options, with the results in place of their placeholders."""

    def change(key: str, text: str) -> str:
        def fill(typed: str, placeholder: Placeholder) -> str:
            try:
                words = _words(placeholder, assessment)
            except (InputError, ValueError) as error:
                warn(f"{key}: {typed} is printed as typed: {error}")
                return typed
            return escape(words) if key.startswith("text.") else words  # only that is Markdown

        return filled(text, fill)

    return with_texts(assessment.options, change)


def _words(one: Placeholder, assessment: Assessment) -> str:
    if one.kind not in KINDS:
        raise InputError(f"there is no '{one.kind}'; {suggest(one.kind, KINDS)}")
    if one.kind == "verdict":
        return _verdict(one, assessment)
    if len(one.names) not in (1, 2):
        raise InputError("expected a benchmark, its metric, and settings such as device=gpu")
    compares = one.kind in ("ratio", "speedup")
    if not one.against if compares else one.against is not None:
        raise InputError("only ratio and speedup take `vs`, and need it, as in `vs system=old`")
    context = assessment.context
    rows = [_result(one, one.settings, context)]
    if one.against:
        replaced = {normal_key(name) for name, _ in one.against}
        shared = [pair for pair in one.settings if normal_key(pair[0]) not in replaced]
        rows.append(_result(one, [*shared, *one.against], context))
        words = _ratio(one, *rows)
    else:
        words = _share(rows[0], context) if one.kind == "share" else value_text(rows[0])
    doubts = {why_blameless(row, context.dataset) for row in rows} - {None}
    if "smoke" in doubts:
        return f"{words} (at the smoke size)"
    return f"{words} (disturbed)" if doubts else words


def _verdict(one: Placeholder, assessment: Assessment) -> str:
    if one.settings or one.against is not None or one.names not in ([], ["health"], ["acceptance"]):
        raise InputError("expected `verdict`, `verdict health` or `verdict acceptance`")
    acceptance = None if one.names == ["health"] else judged_by(assessment)
    if acceptance is None and one.names != ["acceptance"]:
        return assessment.health.verdict
    if acceptance is None or isinstance(acceptance, str):
        raise InputError(acceptance or "the report has no criteria")
    return _ACCEPTANCE.get(acceptance.verdict, "not accepted")


def _result(one: Placeholder, settings: Settings, context: Evaluation) -> Result:
    """The one result that the placeholder means, chosen as a clause of a contract chooses."""
    dataset = context.dataset
    if len(dict(settings)) < len(settings):
        raise InputError("it gives one setting twice")
    benchmark = one.names[0]
    metric = one.names[1] if one.names[1:] else _main_metric(benchmark, context)
    criterion = Criterion(benchmark, metric, min=1, params={k: [v] for k, v in settings})
    rows = matching(criterion, dataset.results, dataset)
    if not rows:
        raise InputError(why_no_match(criterion, dataset.results))
    rows = [row for row in rows if row.status != "skipped" and not row.excluded] or rows[:1]
    are_alike = len(group_by_all_except(rows, PLACES)) == 1
    if len(rows) > 1 and not (one.pick and are_alike):
        advice = f", or put {' or '.join(PICKS)} before the benchmark" if are_alike else ""
        raise InputError(f"{len(rows):,} results match; choose by {_choices(rows)}{advice}")
    for row in rows:
        if row.value is None:
            raise InputError(f"a matching case has no value ({why_no_value(row)})")
        if has_no_one_value(row, dataset):
            raise InputError(disagreement_text(row))
    if one.pick == "median":
        return median_result(rows)
    return (max if one.pick == "highest" else min)(rows, key=value_of)


def _main_metric(benchmark: str, context: Evaluation) -> str:
    """The one that the benchmark declares, or its only one. An imported table declares none."""
    rows = [row for row in context.dataset.results if row.benchmark.lower() == benchmark.lower()]
    declared = [row.metric for row in rows if row.metric == row.definition.headline]
    first, *others = dict.fromkeys(declared[:1] or [row.metric for row in rows] or [""])
    if others:
        raise InputError(
            f"after the benchmark, name one of its metrics: {listing([first, *others])}"
        )
    return first


def _choices(rows: list[Result]) -> str:
    names = [*dict.fromkeys(name for row in rows for name in (*row.labels, *row.params))]
    choices = []
    for name in ["system", "program", "host", *names]:
        values = _values(rows, name)
        if len(values) > 1:
            choices.append(f"{name} ({listing(values, 5)})")
    return listing(choices) or "a setting that they differ in"


def _values(rows: list[Result], name: str) -> list[str]:
    """The value that chooses each result, which is `none` where it lacks the setting."""
    firsts = (values_among([row], normal_key(name))[:1] or ["none"] for row in rows)
    return list(dict.fromkeys(str(value) for [value] in firsts))


def _share(row: Result, context: Evaluation) -> str:
    bounded = context.bounded(row)
    if not (ceiling := context.ceiling(bounded)):
        raise InputError("its peak is not known")
    return percent(value_of(bounded) / ceiling.value)


def _ratio(one: Placeholder, row: Result, other: Result) -> str:
    if row.key == other.key:
        raise InputError("both sides are the same result")
    named = {normal_key(name) for name, _ in [*one.settings, *(one.against or [])]}
    both = (row.params.keys() & other.params.keys()) - set(WHERE)
    unlike = {name for name in both if row.params[name] != other.params[name]}
    if row.system != other.system:
        unlike.add("system")
    if unnamed := sorted(name for name in unlike if normal_key(name) not in named):
        raise InputError(f"the two results also differ in {listing(unnamed)}; give both values")
    if row.unit != other.unit or min(value_of(row), value_of(other)) <= 0:
        raise InputError(f"{value_text(row)} and {value_text(other)} have no ratio")
    if one.kind == "speedup" and not row.has_direction:
        raise InputError("nothing says whether more of it is better; use ratio")
    ratio = value_of(row) / value_of(other)
    return times(1 / ratio if one.kind == "speedup" and row.better == "lower" else ratio)
