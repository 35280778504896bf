"""The verdict of `shakedown accept`: the clauses that fail or are open, and the margins."""

from collections.abc import Iterator

from shakedown.acceptance.checks import WORST_FIRST, Verdict
from shakedown.acceptance.facts.errors import NOT_SHOWN
from shakedown.acceptance.report import judged
from shakedown.acceptance.results import CriterionResult
from shakedown.acceptance.verdicts import AcceptanceResult, outcomes
from shakedown.acceptance.wording import device, limit_text, runs_judged, value_cell
from shakedown.analysis.components import Component
from shakedown.analysis.dimensions import PLACEMENT, grouped
from shakedown.analysis.evidence import why_blameless, why_void
from shakedown.analysis.failures import is_unbuilt
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.faults import is_of_every_node
from shakedown.arguments.measures import measure_name
from shakedown.arguments.naming import nodes_text
from shakedown.arguments.scores import faulty_rows, is_in_range, limit_of, share_of_peak
from shakedown.arguments.untested import REINSTALL
from shakedown.config.report_options import BY_KNOWN_GOOD, ReportOptions
from shakedown.core.wording import capital, counted, digits, listing, percent
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.charts import Bar, Bars, Mark, Status
from shakedown.document.results import quantity, subject, void_text

_MOST_SHOWN = 8
_VOID = {"smoke": "the tests were too small to judge by", "synthetic": "the results are synthetic"}
_NONE = "none allowed"
_MISSING = "some results are missing"
_UNBUILT = "the test software could not be installed or built"
_UNRUN = "the software or set-up of some tests failed"
_MEND = "Mend the installation, whose errors are in the appendix, and run the tests again."
_TEST_ABSENT = "Have every node put into service and tested."
_TEST_AGAIN = "Measure what is missing, and repeat what is uncertain on an idle machine."
_STATUSES: dict[str, Status] = {"fail": "fault", "pass": "good"}


def criteria_of(options: ReportOptions) -> str | None:
    """As for `shakedown accept`, the known-good limits where no contract is given."""
    return options.criteria or (BY_KNOWN_GOOD if options.answer == "acceptance" else None)


def judged_by(assessment: Assessment) -> AcceptanceResult | str | None:
    """The verdict, the reason why the criteria could not be applied, or None without any."""
    name = criteria_of(assessment.options)
    return judged(name, assessment.files, assessment.delivery) if name else None


def arguments(assessment: Assessment) -> Iterator[Argument]:
    acceptance = judged_by(assessment)
    if isinstance(acceptance, str):
        yield Argument(
            name="acceptance",
            section="acceptance",
            claim="There is no verdict on the delivery",
            exhibit=None,
            evidence="The criteria do not fit these results; the appendix says in what.",
            cause="",
            action="Correct the criteria. Nothing needs to be measured again.",
            status="unknown",
            weight=1,
            summary="The acceptance criteria could not be applied, so they accept nothing.",
            advice="Correct the acceptance criteria before deciding on the delivery.",
        )
    elif acceptance:
        clauses = Clauses(acceptance, assessment)
        if clauses.failed:
            yield _failed(clauses)
        if clauses.open:
            yield _open(clauses)
        if not (clauses.failed or clauses.open):
            yield _passed(clauses)


class Clauses:
    """A verdict's clauses in a reader's words."""

    def __init__(self, acceptance: AcceptanceResult, assessment: Assessment) -> None:
        self.acceptance, self.health = acceptance, assessment.health
        self.is_contract = criteria_of(assessment.options) != BY_KNOWN_GOOD
        self.all = sorted(acceptance.results, key=_gravity)
        self.failed = [one for one in self.all if one.verdict == "fail"]
        self.open = [one for one in self.all if one.verdict not in ("fail", "pass")]
        self._unbuilt = list(filter(is_unbuilt, acceptance.delivery.dataset.results))
        self.total = counted(len(self.all), "clause")
        self.whole = f"{self.total} of the contract"
        if not self.is_contract:
            self.whole = counted(len(self.all), "standard clause")

    def name(self, result: CriterionResult) -> str:
        criterion, rows = result.criterion, result.rows
        if rows and not self.is_contract and rows[0].metric_info.reference:
            return capital(measure_name(rows[0])) + self.health.context.on_system(rows[0])
        if criterion.name or not rows:
            return criterion.name or capital(f"{criterion.benchmark} {criterion.metric}")
        asked = {one.name for one in criterion.filters}
        return capital(subject(rows[0], (*PLACEMENT, *(rows[0].params.keys() - asked))))

    def names(self, results: list[CriterionResult]) -> str:
        names = list(dict.fromkeys(f"“{self.name(one)}”" for one in results))
        return listing(names if len(names) <= 3 else [*names[:2], f"{len(results) - 2:,} more"])

    def miss_at_normal_speeds(self) -> bool:
        """Whether every result that fails a clause is known to be what healthy parts give."""
        rows = [one.checks[0].row for one in self.failed if one.checks]
        limits = ((row, limit_of(row, self.health.context)) for row in rows)
        return all(limit and limit.healthy and is_in_range(row, limit) for row, limit in limits)

    def by_node(self, result: CriterionResult) -> Iterator[tuple[Component, Verdict]]:
        """A link's miss is laid on its faulty end, and not on the sound partner."""
        for ends, verdict in outcomes(result, self.acceptance.delivery):
            faulty = [end for end in ends if end in self.health.faulty_nodes]
            blamed = faulty if faulty and verdict != "pass" else ends
            yield from ((node, verdict) for node in blamed)

    def nodes(self, results: list[CriterionResult], *verdicts: str) -> list[Component]:
        found = (pair for one in results for pair in self.by_node(one))
        return list(dict.fromkeys(node for node, verdict in found if verdict in verdicts))

    def is_of_whole(self, result: CriterionResult) -> bool:
        """Whether its verdict is on what the nodes share or do together, and on none of them."""
        return len(self.health.nodes) > 1 and not self.nodes([result], result.verdict)

    def awaited(self) -> list[Component]:
        """The untested nodes, if the open clauses wait for those and for nothing else."""
        nodes = self.nodes(self.open, "not measured", "inconclusive")
        is_all = len(nodes) == len(self.health.nodes) or any(map(self.is_of_whole, self.open))
        return nodes if self.acceptance.delivery.tested.isdisjoint(nodes) and not is_all else []

    def lacks_software(self, result: CriterionResult) -> bool:
        """Whether an open clause needs a test whose program could not be installed or built."""
        if result.criterion.requirement:
            is_of_tests = result.criterion.requirement.subject in ("errors", "coverage", "health")
            nodes, delivery = self.nodes([result], result.verdict), self.acceptance.delivery
            own = (node for row in self._unbuilt for node in delivery.nodes_of(row) or nodes)
            return is_of_tests and bool(self._unbuilt) and set(own).issuperset(nodes)
        return any(is_unbuilt(row) for gap in result.gaps for row in gap.rows)

    def where(self, result: CriterionResult) -> str:
        check = result.checks[0] if result.checks else None
        if self.is_of_whole(result):
            return "the whole machine"
        if check and check.verdict == result.verdict:
            return device(check.row, self.acceptance)
        return nodes_text(self.nodes([result], result.verdict), self.health.context)

    def worst(self, result: CriterionResult) -> str:
        if not result.checks:
            return self._observed(result)
        if result.verdict == "not measured":
            nodes = self.nodes([result], "not measured")
            is_of_some = nodes and len(self.health.nodes) > 1
            return f"incomplete on {counted(len(nodes), 'node')}" if is_of_some else "incomplete"
        check = result.checks[0]
        if why_blameless(check.row, self.acceptance.delivery.dataset):
            return "ran, but shows no speed"
        return self._rounded(result, check.estimate.value) or value_cell(result, check)

    def limit(self, result: CriterionResult) -> str:
        limit = result.limit
        if limit_text(result) == "≤ 0":
            return _NONE
        is_plain = result.checks and not result.criterion.quorum and None in (limit.low, limit.high)
        if is_plain and (text := self._rounded(result, result.checks[0].bound)):
            return f"{'≥' if limit.high is None else '≤'} {text}"
        return limit_text(result)

    def score(self, result: CriterionResult) -> Score:
        check = result.checks[0] if result.checks else None
        dataset, context = self.acceptance.delivery.dataset, self.health.context
        is_speed = check and check.row.value and not why_blameless(check.row, dataset)
        is_speed = is_speed and result.verdict != "not measured"
        share = share_of_peak(check.row, context) if check and is_speed else None
        status, verdict = _STATUSES.get(result.verdict, "unknown"), capital(result.verdict)
        if (
            is_speed
            and result.verdict != "fail"
            and check
            and check.row.key in faulty_rows(context)
        ):
            status, verdict = "fault", f"{verdict}, but faulty"
        return Score(
            self.name(result),
            self.worst(result),
            percent(share) if share else "",
            self.limit(result),
            status,
            verdict,
            [check.row] if check else [],
        )

    def _observed(self, result: CriterionResult) -> str:
        own = [one for one in result.observations if one.verdict == result.verdict]
        found, nodes = own[0].found if own else "", set[Component]()
        nodes.update(node for one in own if one.found == found for node in one.nodes)
        is_of_some = found and result.verdict != "pass" and 0 < len(nodes) < len(result.nodes)
        return f"{found} on {counted(len(nodes), 'node')}" if is_of_some else found or "no result"

    def _rounded(self, result: CriterionResult, value: float) -> str | None:
        """Three digits, if they tell the value from its limit. A contract's digits all stay."""
        check, limit = result.checks[0], result.limit
        if self.is_contract or limit.kind != "absolute" or limit.unit != check.row.unit:
            return None

        def text(number: float) -> str:  # only a count keeps all its digits
            return quantity(float(f"{number:.3g}") if limit.suffix else number, limit.unit, 3)

        return text(value) if text(check.estimate.value) != text(check.bound) else None


def _gravity(result: CriterionResult) -> tuple[float, ...]:
    margin = result.checks[0].relative_margin if result.checks else None
    return WORST_FIRST.index(result.verdict), margin is None, margin or 0


def _asks_for(result: CriterionResult, fact: str) -> bool:
    asked = result.criterion.requirement
    return asked is not None and asked.fact == fact


def _table(caption: str, results: list[CriterionResult], clauses: Clauses) -> Table | None:
    alike = list(grouped(results, lambda one: (clauses.name(one), clauses.limit(one))).values())
    records = [
        {
            "No.": ", ".join(map(str, sorted(each.number for each in same))),
            "Clause": clauses.name(one),
            "Limit": clauses.limit(one),
            "Worst": clauses.worst(one),
            "Where": clauses.where(one),
        }
        for same in alike[:_MOST_SHOWN]
        for one in same[:1]
    ]
    if len(alike) > _MOST_SHOWN:
        caption += " The appendix has the rest."
    rows = [same[0].checks[0].row for same in alike[:_MOST_SHOWN] if same[0].checks]
    return table(caption, records, rows) if len(alike) > 1 else None


def _demand(result: CriterionResult, clauses: Clauses) -> str:
    limit = clauses.limit(result)
    if limit == _NONE:
        return "allows none"
    return f"asks for {limit.replace('≥', 'at least').replace('≤', 'at most')}"


def _failed(clauses: Clauses) -> Argument:
    failed, health = clauses.failed, clauses.health
    first, nodes = failed[0], clauses.nodes(failed, "fail")
    where = nodes_text(nodes, health.context)
    of_whole = [one for one in failed if clauses.is_of_whole(one)]
    on = f" on {where}" if nodes and len(health.nodes) > 1 else ""
    if on and of_whole:
        on += " and on the machine as a whole"
    evidence = (
        f"{'The worst miss is in' if len(failed) > 1 else 'It is'} {clauses.names([first])}: "
        f"the result is {clauses.worst(first)}, and the clause {_demand(first, clauses)}."
    )
    if is_of_health := all(_asks_for(one, "verdict") for one in failed):
        evidence = f"It is {clauses.names(failed)}, which any fault fails."
    if passed := len(clauses.all) - len(failed) - len(clauses.open):
        evidence += f" {counted(passed, 'other clause')} {'passes' if passed == 1 else 'pass'}."
    some = f"{len(failed):,} of the" if len(clauses.all) > 1 else "the"
    is_faulty = bool(nodes) and health.faulty_nodes.issuperset(nodes)
    is_shared = not nodes and bool(health.faulty_nodes - health.nodes)
    cause = None
    if is_of_health:
        cause = ""  # each fault's section has it
    elif is_faulty:
        cause = "Each node that misses a clause has a fault, which a section below describes."
        if of_whole:
            cause += f" Nothing shows that those faults account for {clauses.names(of_whole)}."
    elif is_shared:
        cause = "It may be the fault in what the nodes share, which has a section of its own."
    elif nodes and health.fine_nodes.issuperset(nodes) and clauses.miss_at_normal_speeds():
        cause = (
            "The clause likely asks for more than this hardware is built to give, because the "
            "nodes that miss it pass every check of health."
        )
    asks = [f"to repair or replace {where if on else 'the machine'}"] if is_faulty else []
    if is_faulty and is_of_every_node(health):
        asks = ["to look for a cause that all the nodes share, since each has the same fault"]
    if unmet := [
        one for one in (of_whole if is_faulty else failed) if not _asks_for(one, "verdict")
    ]:
        own = nodes_text(clauses.nodes(unmet, "fail"), health.context)
        place = f" on {own}" if on and not of_whole else ""
        asks.append(f"to reach the limit for {clauses.names(unmet)}{place}")
    repair = f"to repair the {'fault' if len(health.faults) == 1 else 'faults'}"
    if is_shared or not asks:
        asks = [repair]
    elif not is_faulty and len(unmet) < len(failed):
        asks.insert(0, repair)
    return Argument(
        name="acceptance",
        section="acceptance",
        claim=f"The delivery fails {len(failed):,} of {clauses.total}",
        exhibit=_table(f"Clauses fail{on}." if on else "These clauses fail.", failed, clauses),
        evidence=evidence,
        cause=cause,
        action="Send the vendor this report, and withhold acceptance until a new test meets "
        "every clause.",
        status="fault",
        weight=1,
        summary=f"Do not accept the delivery: it fails {some} {clauses.whole} "
        f"({clauses.names(failed)}){on}.",
        advice=f"Ask the vendor {', '.join(asks)}, and to repeat the failed tests.",
    )


def _why_open(result: CriterionResult, clauses: Clauses) -> str:
    dataset = clauses.acceptance.delivery.dataset
    if clauses.lacks_software(result):
        return _UNBUILT
    if result.verdict == "not measured":
        return _MISSING
    if _asks_for(result, "failed launches") and result.observations[0].found == NOT_SHOWN:
        return _UNRUN
    unsettled = [one for one in result.checks if one.verdict == "inconclusive"]
    if unsettled and (reason := why_void(unsettled[0].row, dataset)):
        return _VOID.get(reason) or void_text(reason)
    if unsettled:
        return "a result is too near the limit, or too uncertain, to decide"
    if any(run.origin == "synthetic" for run in runs_judged(clauses.acceptance)):
        return _VOID["synthetic"]
    if _asks_for(result, "references"):
        if clauses.acceptance.delivery.tested.isdisjoint(clauses.nodes([result], "inconclusive")):
            return _MISSING
        return "some part has no healthy one to be compared with"
    return "the evidence on some nodes is not enough"


def _open(clauses: Clauses) -> Argument:
    unsettled, context = clauses.open, clauses.health.context
    by_reason = grouped(unsettled, lambda one: _why_open(one, clauses))
    by_reason = dict(sorted(by_reason.items(), key=lambda item: item[0] != _UNBUILT))
    nodes = clauses.nodes(unsettled, "not measured", "inconclusive")
    is_of_some = 0 < len(nodes) < len(clauses.health.nodes)
    on = f" on {nodes_text(nodes, context)}" if is_of_some else ""
    count, is_main = len(unsettled), not clauses.failed
    are = "is" if count == 1 else "are"
    reasons = [
        f"{why} ({counted(len(own), 'clause')})" if len(by_reason) > 1 else why
        for why, own in by_reason.items()
    ]
    opening = "Do not accept the delivery yet"
    if clauses.acceptance.verdict == "inconclusive":
        opening = "The acceptance test is inconclusive"
    some = "all" if count == len(clauses.all) > 1 else f"{count:,} of the"
    which = f" ({clauses.names(unsettled)})" if count < 3 else ""
    summary = f"{some} {clauses.whole}{which} {are} unsettled{on}"
    why = f"{next(iter(by_reason))}, among other reasons" if reasons[2:] else listing(by_reason)
    lead = f"{opening}: " if is_main else ""
    # A node that goes back for repair is measured again anyway.
    is_moot = not is_main and bool(nodes) and clauses.health.faulty_nodes.issuperset(nodes)
    waits = bool(clauses.awaited()) and by_reason.keys().isdisjoint([_UNBUILT, _UNRUN])
    state = f"waiting for results{on}" if waits else "neither passed nor failed"
    exhibit = None if waits else _table("These clauses remain open.", unsettled, clauses)
    names = f"{'It is' if count == 1 else 'They are'} {clauses.names(unsettled)}"
    advice = f"Have the missing or uncertain tests run in full{on} before signing."
    action = _TEST_ABSENT if waits else _TEST_AGAIN
    if waits:
        advice = f"Have {nodes_text(nodes, context)} put into service and tested before signing."
    elif _UNBUILT in by_reason:
        action, advice = _MEND, f"{REINSTALL[:-1]} before signing."
    return Argument(
        name="acceptance" if is_main else "acceptance-open",
        section="acceptance",
        claim=f"The tests leave {count:,} of {clauses.total} {state}",
        exhibit=exhibit,
        evidence="" if exhibit else f"{names}{'' if waits else on}.",
        cause="" if waits else f"There is no verdict yet because {listing(reasons, 3)}.",
        action=f"{action} An open clause is never a pass.",
        status="unknown",
        weight=1 if is_main else 0.9,
        summary="" if is_moot else f"{lead}{summary}, because {why}.",
        advice="" if is_moot else advice,
    )


def _passed(clauses: Clauses) -> Argument:
    margins = [
        (one, margin)
        for one in clauses.all
        if one.checks and (margin := one.checks[0].relative_margin) is not None
    ]
    margins = [own[0] for own in grouped(margins, lambda pair: clauses.name(pair[0])).values()]
    evidence = "Every clause is met."
    if margins and margins[0][1] >= 0:
        first = margins[0][0]
        evidence = (
            f"The closest is {clauses.names([first])}, with {clauses.worst(first)} where "
            f"it {_demand(first, clauses)}."
        )
    if spared := clauses.nodes(clauses.all, *WORST_FIRST[:-1]):
        nodes = nodes_text(spared, clauses.health.context)
        evidence += f" A clause that allows for exceptions is not met on {nodes}."
    every = f"all {clauses.total}" if len(clauses.all) > 1 else "the one clause"
    return Argument(
        name="acceptance",
        section="acceptance",
        claim=f"The delivery passes {every}",
        exhibit=_margin_figure(margins[:_MOST_SHOWN], clauses),
        evidence=evidence,
        cause="",
        action="Keep this report and its results with the contract, as the state on delivery.",
        status="good",
        weight=1,
        summary="The delivery is accepted: it meets "
        f"{'all' if len(clauses.all) > 1 else 'the'} {clauses.whole}.",
    )


def _margin_figure(margins: list[tuple[CriterionResult, float]], clauses: Clauses) -> Figure | None:
    if len(margins) < 2:
        return None
    bars = [
        Bar(clauses.name(one), 100 * margin, f"{digits(100 * margin, 2)}%", status="good")
        for one, margin in margins
    ]
    chart = Bars("Margin of the worst device over the limit (%)", bars, [Mark(0, "limit")])
    caption = f"The tightest margins run from {bars[0].text} to {bars[-1].text}."
    return Figure(caption, lambda: chart, [one.checks[0].row for one, _ in margins])
