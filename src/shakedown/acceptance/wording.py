"""An acceptance result in words and table cells."""

from collections import Counter
from collections.abc import Iterator

from shakedown.acceptance.checks import WORST_FIRST, Check
from shakedown.acceptance.facts import Observation
from shakedown.acceptance.gaps import Gap, devices_among
from shakedown.acceptance.results import CriterionResult
from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.analysis.dimensions import cases_of, grouped, node_of, nodes_at_ends, runs_behind
from shakedown.analysis.ports import is_port_link, ports_of
from shakedown.core.wording import counted, digits, listing
from shakedown.document.components import component_names
from shakedown.document.results import case_name, run_caveats, value_text
from shakedown.document.rollcall import not_tested_texts, retirement_text
from shakedown.model import RunInfo
from shakedown.model.dataset import Result, configuration_name

_OUTCOMES = {
    "pass": "Accepted",
    "fail": "Not accepted",
    "not measured": "Not accepted",
    "inconclusive": "Inconclusive",
}
_MAX_CHECKS = 3
_MAX_GAPS = 6


def runs_judged(acceptance: AcceptanceResult) -> list[RunInfo]:
    dataset, results = acceptance.delivery.dataset, acceptance.results
    systems = {node.system for result in results for node in result.nodes}
    rows = [row for row in dataset.results if systems and row.configuration in systems]
    return runs_behind(dataset, [*rows, *(row for result in results for row in result.rows)])


def caveats(acceptance: AcceptanceResult) -> list[str]:
    return list(run_caveats(runs_judged(acceptance)))


def roll_lists(acceptance: AcceptanceResult) -> dict[str, list[str]]:
    """What the verdict does not cover, under its headings."""
    call = acceptance.delivery.call
    return {
        "Missing or not tested": not_tested_texts(call),
        "Returned": list(map(retirement_text, call.retired)),
    }


def headline(acceptance: AcceptanceResult) -> str:
    counts = Counter(result.verdict for result in acceptance.results)
    total = len(acceptance.results)
    outcome = _OUTCOMES[acceptance.verdict]
    if counts["pass"] == total:
        return f"{outcome}: " + (
            "the clause passes." if total == 1 else f"all {total} clauses pass."
        )
    of_one, of_many = {"fail": "fails", "pass": "passes"}, {"fail": "fail", "pass": "pass"}
    parts = (
        f"{counts[name]} "
        + (of_many.get(name, f"are {name}") if counts[name] > 1 else of_one.get(name, f"is {name}"))
        for name in WORST_FIRST
        if counts[name]
    )
    return f"{outcome}: of {counted(total, 'clause')}, {listing(parts)}."


def scope_text(result: CriterionResult) -> str:
    criterion = result.criterion
    filters = ", ".join(map(str, criterion.filters))
    return f"{criterion.benchmark} {criterion.metric}" + (f" ({filters})" if filters else "")


def title(result: CriterionResult) -> str:
    return result.criterion.name or scope_text(result)


def limit_text(result: CriterionResult) -> str:
    criterion = result.criterion
    on = f" on {criterion.quorum} nodes" if criterion.quorum else ""
    return f"{criterion.requirement or result.limit}{on}"


def device(row: Result, acceptance: AcceptanceResult) -> str:
    """Such as "GPU 3 of n07"."""
    system = row.configuration if acceptance.several_systems else None
    place = [node_of(row), system if system != node_of(row) else None]
    if ends := nodes_at_ends(row):
        if is_port_link(row):
            ends = [f"{port.host} {port.name}".strip() for port in ports_of(row)]
        place[0] = " to ".join(ends)
    elif row.kind == "link":
        place.insert(0, f"GPU {row.ends[0]} to {row.ends[1]}")
    elif "gpu" in row.params:
        place.insert(0, f"GPU {row.params['gpu']}")
    elif len(row.nodes) > 1:  # and not the one that started the job
        place[0] = f"{len(row.nodes):,} nodes together"
    return " of ".join(filter(None, place)) or row.configuration


def value_cell(result: CriterionResult, check: Check, *, interval: bool = False) -> str:
    """With the digits that it takes to tell it from the limit."""
    found, significant = check.estimate, 4 if result.limit.kind == "absolute" else 3
    for number in (value for value in (found.value, found.low, found.high) if value is not None):
        while (
            significant < 8
            and 0 < abs(number - check.bound) < abs(number) * 10 ** (1 - significant) / 2
        ):
            significant += 1
    text = digits(found.value, significant) + result.limit.suffix
    if interval and found.low is not None and found.high is not None:
        text += f" (interval {digits(found.low, significant)} to {digits(found.high, significant)})"
    return text


def margin(result: CriterionResult, check: Check) -> str:
    """Negative beyond the limit: a share of the limit, or points where that is a percentage."""
    sign = "+" if check.margin > 0 else "-" if check.margin < 0 else ""
    if result.limit.unit == "%":
        return f"{sign}{digits(abs(check.margin), 2)} points"
    if check.relative_margin is None:
        return sign + digits(abs(check.margin), 4) + result.limit.suffix
    return f"{sign}{digits(abs(100 * check.relative_margin), 2)}%"


def extent(result: CriterionResult) -> str:
    rows = [row for check in result.checks for row in check.rows]
    seen = (one for one in result.observations if one.verdict != "not measured")
    if nodes := {node for one in seen for node in one.nodes}:
        return counted(len(nodes), "node")
    return counted(*devices_among(rows)) if rows else ""


def cells(result: CriterionResult, acceptance: AcceptanceResult) -> dict[str, str]:
    worst = result.checks[0] if result.checks else None
    record = {
        "No.": str(result.number),
        "Clause": title(result),
        "Limit": limit_text(result),
        "Verdict": result.verdict,
        "Worst": value_cell(result, worst) if worst else "",
        "Margin": margin(result, worst) if worst else "",
        "Worst device": device(worst.row, acceptance) if worst else "",
        "Of": extent(result),
    }
    for one in result.observations[:1]:
        where = component_names(one.nodes) if one.nodes and one.verdict != "pass" else ""
        record |= {"Worst": one.found, "Worst device": where}
    return record


def reasons(result: CriterionResult, acceptance: AcceptanceResult) -> Iterator[str]:
    """Why a criterion does not pass, or which nodes it spares."""
    if (tally := result.tally) and (tally.others or tally.verdict != "pass"):
        total = counted(len(tally.passing) + len(tally.others), "node")
        others = f"; not {component_names(tally.others)}" if tally.others else ""
        yield f"it holds on {len(tally.passing):,} of {total}, and must on {tally.needed:,}{others}"
    missed = (one for one in result.observations if one.verdict != "pass")
    alike = grouped(missed, lambda one: (one.why or f"found {one.found}", bool(one.nodes)))
    for (why, is_placed), own in list(alike.items())[:_MAX_GAPS]:
        yield f"{_nodes(own, acceptance)}: {why}" if is_placed else why
    if (rest := len(alike) - _MAX_GAPS) > 0:
        yield f"{counted(rest, 'other reason')}, which --format json lists"
    for verdict in ("fail", "inconclusive"):
        checks = [check for check in result.checks if check.verdict == verdict]
        yield from (_check_text(result, check, acceptance) for check in checks[:_MAX_CHECKS])
        if rest := len(checks[_MAX_CHECKS:]):
            what = "beyond the limit" if verdict == "fail" else "inconclusive"
            yield f"{what}: {rest:,} more of the {len(result.checks):,} cases"
    yield from (_gap_text(gap, acceptance) for gap in result.gaps[:_MAX_GAPS])
    if rest := len(result.gaps[_MAX_GAPS:]):
        yield f"not measured for {counted(rest, 'other reason')}"


def _nodes(observations: list[Observation], acceptance: AcceptanceResult) -> str:
    nodes = (node for one in observations for node in one.nodes)
    systems = grouped(nodes, lambda node: node.system)
    if not acceptance.several_systems:
        return listing(map(component_names, systems.values()))
    return listing(
        component_names(own) + (f" in {name}" if own[0].hosts not in ((), (name,)) else "")
        for name, own in systems.items()
    )


def _case(row: Result, acceptance: AcceptanceResult) -> str:
    names = acceptance.delivery.context.options.names
    shown = configuration_name(names.get(row.system, row.system), row.labels)
    system = f" in {names.get(row.configuration, shown)}" if acceptance.several_systems else ""
    is_of_several = len(row.nodes) > 1 and "nodes" in row.params
    return case_name(row, node=not is_of_several) + system


def _check_text(result: CriterionResult, check: Check, acceptance: AcceptanceResult) -> str:
    text = f"{_case(check.row, acceptance)} gives {value_cell(result, check, interval=True)}"
    if result.limit.kind == "spread":
        best = check.rows[-1]
        text = (
            f"{_case(check.row, acceptance)} gives {value_text(check.row, 4)}, and "
            f"{device(best, acceptance)} {value_text(best, 4)}: a spread of "
            f"{value_cell(result, check, interval=True)}"
        )
    elif result.limit.kind != "absolute":
        text += (
            f" of {'its ceiling' if check.ceiling else 'the median'}, "
            f"with {value_text(check.row, 4)}"
        )
    return text + (f"; {check.why}" if check.why else "")


def _gap_text(gap: Gap, acceptance: AcceptanceResult) -> str:
    if not gap.rows:
        return gap.why
    first, *others = cases_of(gap.rows)
    more = f" and {counted(len(others), 'other case')}" if others else ""
    return f"{_case(first, acceptance)}{more}: {gap.why}"
