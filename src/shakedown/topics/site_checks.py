"""The site's own checks, which pass or fail on each node."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.components import Component, on_node
from shakedown.analysis.dimensions import Tagged, grouped, param
from shakedown.analysis.evidence import is_error_count
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import listing
from shakedown.document.blocks import Text
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose, parts_text, sound_findings


@dataclass(frozen=True, kw_only=True)
class FailedCheck(Symptom):
    """The nodes on which checks failed in the same words, with a row for each node and check."""

    kind: str = "check-failed"
    is_cause = True
    spoils_others = False  # only the site knows what its check means
    urgency = 8
    rows_of_one: list[Result]


@dataclass(frozen=True, kw_only=True)
class PassedChecks(Finding):
    kind: str = "checks-passed"


def _verdicts(context: Analysis) -> list[Result]:
    """With the failures of any other benchmark that is judged by its exit status."""
    counts = (row for row in context.dataset.results if row.status == "ok" and is_error_count(row))
    return [row for row in counts if row.has("site_check") or row.resolved.get("exit_status")]


def check_name(row: Result) -> str:
    return str(param(row, Tagged("site_check")) or row.benchmark)


def _node(row: Result) -> Component:
    return on_node(row.configuration, row.host or "")


def _has_failed(row: Result) -> bool:
    return any(row.launch_values or [row.value])


def analyze(context: Analysis) -> Iterator[Finding]:
    for rows in grouped(_verdicts(context), lambda row: row.configuration).values():
        failed = grouped(filter(_has_failed, rows), _node)
        for nodes in grouped(failed, lambda node: tuple(map(_words, failed[node]))).values():  # noqa: B023
            own = [row for node in nodes for row in failed[node]]
            yield FailedCheck(rows=own, components=nodes, rows_of_one=failed[nodes[0]])
        if passed := [row for row in rows if _node(row) not in failed]:
            yield PassedChecks(rows=passed)


def checks(context: Evaluation) -> Iterator[Check]:
    for name, rows in grouped(_verdicts(context), check_name).items():
        yield Check(f"the site's check '{name}'", "counters", [*map(_node, rows)])


def _words(row: Result) -> str:
    said = row.resolved.get("said")
    how = f": “{said}”" if said else f" with status {row.resolved.get('exit_status', 1)}"
    return f"the site's check '{check_name(row)}' failed{how}"


def _data(rows: list[Result]) -> dict[str, list[str]]:
    names = dict.fromkeys(map(check_name, rows))
    return {"hosts": [*dict.fromkeys(row.host for row in rows if row.host)], "checks": [*names]}


@describe.register
def _describe_failed(finding: FailedCheck, context: Evaluation) -> Text:
    claim = "; ".join(map(_words, finding.rows_of_one))
    opening = f"On {parts_text(finding.components, context)}"
    return Text(f"{claim}.", opening=opening, data=_data(finding.rows))


@describe.register
def _describe_passed(finding: PassedChecks, context: Evaluation) -> Text:
    data, nodes = _data(finding.rows), [*dict.fromkeys(map(_node, finding.rows))]
    claim = f"all the site's checks that ran passed ({listing(data['checks'], 20)})."
    return Text(claim, opening=f"On {parts_text(nodes, context)}", data=data)


@diagnose.register
def _diagnose(symptom: FailedCheck, context: Evaluation) -> Diagnosis:
    return Diagnosis(
        "The node is not as the site's own check requires.",
        "Run the check's command from the site file on the node, mend what it reports, and test "
        "the node again.",
    )


TOPIC = Topic(7, analyze, partial(sound_findings, (PassedChecks,)), checks=checks)
