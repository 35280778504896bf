"""The node-by-test grid, and the table of each node's evidence that its cells lead to."""

from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.analysis.components import Component
from shakedown.analysis.dimensions import speed, value_of
from shakedown.arguments.acceptance import Clauses, judged_by
from shakedown.arguments.base import Assessment, severity
from shakedown.arguments.measures import Measure, measures
from shakedown.arguments.node_states import (
    IN_MARGIN,
    NOT_RUN,
    PASSED,
    NodeStates,
    State,
    node_states,
)
from shakedown.arguments.scores import healthy_text, is_in_range, limit_of
from shakedown.arguments.subjects import Subject
from shakedown.core.wording import capital, joined, listing, percent, uncapital, with_detail
from shakedown.document.blocks import Figure, Table
from shakedown.document.charts import Cell, Grid
from shakedown.document.ranges import range_origin
from shakedown.document.results import quantity
from shakedown.health.explanation import Explanation
from shakedown.model.dataset import Result

_MOST_LINKED = 48  # results whose logs the table of evidence leads to
_VERDICT, _CLAUSES = "Health of the node", "Acceptance clauses"
_BY_VERDICT = {
    "pass": PASSED,
    "fail": State("fault", "Fails a clause"),
    "not measured": State("unknown", "A clause was not measured"),
    "inconclusive": State("unknown", "A clause is inconclusive"),
}
_WHOLE_FAILS = State("weak", "Meets its own clauses, but the whole machine fails one")
_Line = dict[Component, State]


def node_grid(assessment: Assessment) -> Figure | None:
    """Every node against every kind of test, or None for a single node."""
    states = node_states(assessment)
    if len(states.nodes) < 2:
        return None
    lines = _lines(assessment)
    names = {node: (_name(node, states), _anchor(node, states)) for node in states.nodes}
    cells = [
        Cell(test, name, status=line[node].status, note=line[node].note, anchor=anchor)
        for test, line in lines.items()
        for node, (name, anchor) in names.items()
    ]
    chart = Grid("Test", "Node", cells, status_names={"neutral": "not tested, or no reference"})
    acceptance = judged_by(assessment)
    is_refused = isinstance(acceptance, AcceptanceResult) and acceptance.verdict == "fail"
    return Figure(_caption(lines, states, is_refused=is_refused), lambda: chart)


def _lines(assessment: Assessment) -> dict[str, _Line]:
    states = node_states(assessment)
    lines = {_VERDICT: {node: states.verdict(node) for node in states.nodes}}
    if isinstance(acceptance := judged_by(assessment), AcceptanceResult):
        lines[_CLAUSES] = _clauses(Clauses(acceptance, assessment), states)
    for subject in states.subjects:
        line = {node: states.of(node, subject) for node in states.nodes}
        if any(state.status != "neutral" for state in line.values()):
            lines[capital(subject.value)] = line
    return lines


def _clauses(clauses: Clauses, states: NodeStates) -> _Line:
    line: _Line = {}
    for result in clauses.all:
        for node, verdict in clauses.by_node(result):
            # A clause may spare a few nodes.
            state = _BY_VERDICT["pass" if result.verdict == "pass" else verdict]
            if node not in line or severity(state.status) < severity(line[node].status):
                line[node] = state
    if any(map(clauses.is_of_whole, clauses.failed)):  # then no node's cell may read as a pass
        line = {node: _WHOLE_FAILS if own == PASSED else own for node, own in line.items()}
    return {node: line.get(node, NOT_RUN) for node in states.nodes}


def _name(node: Component, states: NodeStates) -> str:
    context = states.health.context
    system = context.name(node.system)
    if not node.hosts:
        return system
    return f"{system}: {node.hosts[0]}" if len(context.all_systems) > 1 else node.hosts[0]


def _anchor(node: Component, states: NodeStates) -> str:
    return f"node-{_name(node, states)}"


def _caption(lines: dict[str, _Line], states: NodeStates, *, is_refused: bool) -> str:
    total = len(states.nodes)
    failing = {
        name: {node for node, state in line.items() if state.status == "fault"}
        for name, line in lines.items()
        if name != _VERDICT
    }
    health = states.health
    if nodes := set[Component]().union(*failing.values()):
        tests = [uncapital(name) for name, own in failing.items() if own and name != _CLAUSES]
        tests = tests or [uncapital(_CLAUSES)]
        where = listing(tests) if len(tests) < 4 else f"{len(tests)} kinds of test"
        if health.faults and health.faulty_nodes.isdisjoint(health.nodes):
            return f"What the {total:,} nodes share fails in {where}; no single node is faulty."
        some = "all" if len(nodes) == total else f"{len(nodes):,} of the"
        return f"Failures touch {some} {total:,} nodes, in {where}."
    if is_refused:
        return f"The machine as a whole fails a clause, but none of its {total:,} nodes does."
    open_ = {n for line in lines.values() for n, state in line.items() if state.status == "unknown"}
    if doubted := len(open_):
        some = "all" if doubted == total else f"{doubted:,} of the"
        is_sound = health.verdict == "healthy"
        what = "a clause is still open" if is_sound else "the evidence is not enough"
        return f"For {some} {total:,} nodes {what}."
    return f"None of the {total:,} nodes fails a test."


def _slowest(measure: Measure, states: NodeStates) -> dict[Component, Result]:
    """Each node's slowest result. A link to a faulty node says nothing of its sound end."""
    faulty, found = states.health.faulty_nodes, dict[Component, Result]()
    for row in sorted(measure.rows, key=speed, reverse=True):
        ends = states.nodes_with(row.configuration, row.nodes)
        found |= dict.fromkeys([end for end in ends if end in faulty] or ends, row)
    return found


def node_evidence(assessment: Assessment) -> Table | None:
    """For the HTML: each node's slowest result of each kind, its faults and its gaps."""
    states, context = node_states(assessment), assessment.health.context
    if len(states.nodes) < 2:
        return None
    lines: dict[Component, list[tuple[list[str], State]]] = {node: [] for node in states.nodes}
    words, shown = Explanation(assessment.health), dict[Component, list[Result]]()
    for fault in map(words.fault, assessment.health.faults):
        text = f"{' '.join(fault.evidence)} {fault.cause} {fault.action}"
        for node in states.nodes_with(fault.system, fault.hosts):
            lines[node].append(
                ([capital(fault.component), "", "", "", text], State("fault", "Fault"))
            )
    for gap in (*words.not_tested(), *words.not_judged()):
        for node in states.nodes_with(gap.system, gap.hosts):
            lines[node].append((["", "", "", "", gap.reason], State("unknown", "Not judged")))
    covered: dict[Component, set[Subject]] = {node: set() for node in states.nodes}
    for measure in measures(context):
        median = measure.median
        limit = limit_of(median, context)
        healthy = with_detail(healthy_text(limit, median.unit), range_origin(limit, median))
        if limit:  # which lies a margin beyond the healthy range
            healthy = joined(healthy, f"limit {quantity(limit.value, median.unit)}")
        for node, row in _slowest(measure, states).items():
            result, share = (
                quantity(value_of(row), row.unit, 3),
                percent(speed(row) / speed(median)),
            )
            gpu = f"GPU {row.params['gpu']}" if "gpu" in row.params else ""
            cells = [capital(measure.name), result, share, healthy, gpu]
            if (state := states.of(node, measure.subject)).status == "good":
                state = PASSED if is_in_range(row, limit_of(row, context)) else IN_MARGIN
            lines[node].append((cells, state))
            covered[node].add(measure.subject)
            shown.setdefault(node, []).append(row)
    for node, done in covered.items():
        others = ((one, states.of(node, one)) for one in states.subjects if one not in done)
        lines[node] += [
            ([capital(one.value), "", "", "", ""], s) for one, s in others if s != NOT_RUN
        ]
    nodes = sorted(states.nodes, key=lambda node: severity(states.verdict(node).status))
    every = [(node, cells, state) for node in nodes for cells, state in lines[node]]
    return Table(
        "Each node's evidence, those in trouble first.",
        [
            "Node",
            "Test",
            "Slowest result",
            "Of the median",
            "Healthy, and limit",
            "Detail",
            "Status",
        ],
        [[_name(node, states), *cells, state.note] for node, cells, state in every],
        [False, False, True, True, True, False, False],
        [row for node in nodes for row in shown.get(node, [])][:_MOST_LINKED],
        statuses=[state.status for *_, state in every],
        is_html_only=True,
        anchors=[_anchor(node, states) for node, *_ in every],
    )
