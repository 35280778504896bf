"""The faults that `shakedown health` names, a section for each kind of them."""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.components import OF_THE_FABRIC, Component, hosts_of
from shakedown.analysis.dimensions import PLACEMENT, grouped, value_of
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.fault_evidence import LIMIT, Diagnosed, Lag, diagnosed, plain_evidence
from shakedown.arguments.fault_kinds import SLOW, kind_of
from shakedown.arguments.naming import names_of, nodes_text
from shakedown.arguments.subjects import Subject, subject_of
from shakedown.arguments.uniformity import differences_explained
from shakedown.core.wording import capital, counted, listing, percent, uncapital
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.hardware import likely_causes
from shakedown.document.results import quantity, shown_in, subject
from shakedown.health.explanation import Explanation
from shakedown.health.verdict import Health
from shakedown.topics.base import Evaluation
from shakedown.topics.culprits import Culprit
from shakedown.topics.ports import SlowPorts
from shakedown.topics.runs import NoResult
from shakedown.topics.shapes import Shape
from shakedown.topics.symptoms import Symptom

_MOST_SECTIONS, _MOST_NAMED, _MOST_SHOWN, _MOST_IN_SUMMARY = 6, 2, 8, 5
_NOUNS = {
    "gpu": "GPUs",
    "gpu-links": "GPU links",
    "cpu": "processors",
    "port": "network ports",
    "network": "network links",
    "memory": "memory",
    "storage": "storage",
}
_FABRIC_NOUNS = {"switch": "switch", "uplinks": "switch uplink", "rail": "rail"}
# Where the part's name does not already say what is slow.
_SLOW_IN = {
    Subject.GPU_MEMORY: "memory",
    Subject.GPU_ARITHMETIC: "arithmetic",
    Subject.HOST_LINK: "transfers with the host",
    Subject.NETWORK: "network traffic",
    Subject.ENDURANCE: "sustained load",
}


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context, faults = assessment.health.context, diagnosed(assessment)
    groups = list(grouped(faults, _section_key).values())
    if not groups:
        return
    shown = groups if len(groups) <= _MOST_SECTIONS else groups[: _MOST_SECTIONS - 1]
    made = [_of_one_kind(own, assessment) for own in shown]
    first, *others = (
        replace(one, name=f"{one.name}-{at + 1}")
        if one.name in [m.name for m in made[:at]]
        else one
        for at, one in enumerate(made)
    )
    symptoms = [one for one in assessment.context.found(Symptom) if one.severity == "problem"]
    # Page 1 of another study takes one fault's summary, so the first speaks for all.
    yield replace(
        first,
        weight=0.98,
        summary=_summary(groups, context),
        advice=_advice(faults, assessment),
        scores=[Score("Health", _extent(assessment.health), status="fault")],
        covers=[
            *(one for one in symptoms if one.components),
            *differences_explained(assessment),
            *assessment.context.found(NoResult),
        ],
    )
    yield from (replace(one, weight=0.97 - at / 100) for at, one in enumerate(others))
    if rest := groups[len(shown) :]:
        yield _of_other_kinds(rest, context)


def _extent(health: Health) -> str:
    parts = [one.component for one in health.faults]
    where = f", on {nodes_text(parts, health.context)}" if len(health.nodes) > 1 else ""
    return counted(len(parts), "fault") + (where if all(one.hosts for one in parts) else "")


def is_of_every_node(health: Health) -> bool:
    """Whether each of several nodes has a fault of its own, and all are of one kind."""
    parts = [one.component for one in health.faults]
    kinds = {(one.component.kind, kind_of(one.evidence[0].kind).name) for one in health.faults}
    is_own = all(len(one.hosts) == 1 and one.kind not in OF_THE_FABRIC for one in parts)
    is_all = len(health.nodes) > 1 and health.faulty_nodes >= health.nodes
    return is_own and is_all and len(kinds) == len(health.context.all_systems) == 1


def _section_key(one: Diagnosed) -> tuple[str, ...]:
    """Faults share a section only if its cause and its next step are true of each."""
    return one.kind.name, one.part.kind, one.diagnosis.action


def _of_one_kind(own: list[Diagnosed], assessment: Assessment) -> Argument:
    context, first = assessment.health.context, own[0]
    return Argument(
        name="-".join(["fault", first.part.kind, first.kind.name]),
        section="health",
        claim=_statement(own, context, opens=True),
        exhibit=_lag_figure(own, context) or _fault_table(own, context),
        evidence=_evidence(own, context),
        cause=_cause(first, context),
        action=_action(own, assessment),
        status="fault",
    )


def _of_other_kinds(groups: list[list[Diagnosed]], context: Evaluation) -> Argument:
    records = [
        {"Fault": _statement(own, context, opens=True), "Next step": own[0].diagnosis.action}
        for own in groups[:_MOST_SHOWN]
    ]
    faults = [one for own in groups for one in own]
    return Argument(
        name="fault-others",
        section="health",
        claim=f"{counted(len(faults), 'more fault')} are of {len(groups)} other kinds",
        exhibit=table("Each kind needs a repair of its own.", records),
        evidence=f"They are on {nodes_text([one.part for one in faults], context)}.",
        cause="",
        action="The appendix gives the evidence and the likely cause of each.",
        status="fault",
        weight=0.9,
    )


def _who(own: list[Diagnosed], context: Evaluation) -> tuple[str, bool]:
    """The faulty parts, and whether the phrase is plural."""
    parts, kind = [one.part for one in own], own[0].part.kind
    nodes = counted(
        len({(one.system, host) for one in parts for host in one.hosts or [""]}), "node"
    )
    if len(own) > _MOST_NAMED or (kind == "network" and len(parts[0].hosts) > _MOST_NAMED):
        if kind in OF_THE_FABRIC:
            return counted(len(own), _FABRIC_NOUNS[kind]), True
        if kind == "node":
            return nodes, True
        if kind in ("gpu", "port") and all(len(part.ids) == 1 for part in parts):
            return f"{len(own):,} {_NOUNS[kind]} in {nodes}", True
        return f"the {_NOUNS[kind]} of {nodes}", kind not in ("memory", "storage")
    name, ids = names_of(parts, context), len(parts[0].ids)
    if len(own) == 1 and kind == "gpu" and ids > 1:
        return f"at least one of {name}", False
    if kind == "port" and ids > _MOST_NAMED:
        return f"{sum(len(part.ids) for part in parts)} ports of {nodes_text(parts, context)}", True
    is_plural = {
        "node": len(own) > 1,
        "gpu": not ids,
        "cpu": not ids,
        "port": ids != 1,
        "gpu-links": ids != 2,
        "uplinks": True,
    }
    is_one_phrase = len({(part.system, part.ids, part.hosts[1:]) for part in parts}) == 1
    return name, is_plural.get(kind, False) or not is_one_phrase


def _statement(own: list[Diagnosed], context: Evaluation, *, opens: bool = False) -> str:
    """Such as "GPU 5 of n03 is 10% slow in memory"."""
    first, (who, is_plural) = own[0], _who(own, context)
    predicate = first.kind.of_many if is_plural else first.kind.of_one
    if first.kind.name == "missing" and not all(one.part.ids for one in own):
        nodes = [replace(one, fault=replace(one.fault, component=_node(one.part))) for one in own]
        who, is_plural = _who(nodes, context)
        predicate = f"{'lack' if is_plural else 'lacks'} {_NOUNS[first.part.kind]}"
    elif first.kind is SLOW and (lags := [lag for one in own for lag in one.lags]):
        losses = {percent(1 - lag.share) for lag in lags}
        most = percent(1 - min(lag.share for lag in lags))
        is_exact = len(losses) == 1 and not any(one.fault.of_all for one in own)
        amount = most if is_exact else f"up to {most}"
        how = "too slow" if any(lag.of == LIMIT for lag in lags) else f"{amount} slower than normal"
        predicate = f"{'are' if is_plural else 'is'} {how}"
        subjects = {subject_of(lag.row) for lag in lags}
        if first.part.kind == "gpu" and subjects <= _SLOW_IN.keys():
            predicate += f" in {listing(_SLOW_IN[one] for one in _SLOW_IN if one in subjects)}"
    is_name = who.startswith((*hosts_of(one.part for one in own), context.name(first.part.system)))
    return f"{capital(who) if opens and not is_name else who} {predicate}"


def _node(part: Component) -> Component:
    return Component(part.system, part.hosts)


def _summary(groups: list[list[Diagnosed]], context: Evaluation) -> str:
    """Every fault: by kind, or the gravest kinds and the number of the rest."""
    shown = groups if len(groups) <= _MOST_IN_SUMMARY else groups[: _MOST_IN_SUMMARY - 1]
    clauses = [_statement(own, context) for own in shown]
    if rest := [one.part for own in groups[len(shown) :] for one in own]:
        clauses.append(f"{len(rest):,} others concern {nodes_text(rest, context)}")
    total = sum(map(len, groups))
    opening = "There is one fault" if total == 1 else f"There are {total:,} faults"
    return f"{opening}: {'; '.join(clauses)}."


def _advice(faults: list[Diagnosed], assessment: Assessment) -> str:
    context, parts = assessment.health.context, [one.part for one in faults]
    of_nodes = [one for one in parts if len(one.hosts) == 1 and one.kind not in OF_THE_FABRIC]
    shared = [one for one in parts if one not in of_nodes]
    hosts, count = hosts_of(parts), len(assessment.health.nodes)  # those that `health` drains
    what = "the fault" if len(faults) == 1 else "the faults"
    if len(context.all_systems) > 1:
        systems = listing(dict.fromkeys(context.name(one.system) for one in parts), 3)
        return f"Have {what} of {systems} repaired, and test again before choosing."
    if count < 2 or not any(one.hosts for one in parts):
        return f"Have {what} repaired before the machine is relied on, then test it again."
    steps = []
    if is_of_every_node(assessment.health):
        steps.append("look for a setting that all the nodes share, since each has the same fault")
    else:
        who = "all the nodes" if len(hosts) == count > _MOST_NAMED else ""
        who = who or nodes_text([one for one in parts if one.hosts], context)
        steps.append(f"take {who} out of service{'' if shared else ' for repair'}")
    if shared:
        is_wide = len(shared) > _MOST_NAMED or any(
            one.kind == "network" and len(one.hosts) > _MOST_NAMED for one in shared
        )
        names = "the network" if is_wide else names_of(shared, context)
        own = [nodes_text(of_nodes, context)] if of_nodes else []
        steps.append(f"have {' as well as '.join([*own, names])} repaired")
    return f"{capital(', and '.join(steps))}; then test again."


def _test_name(lag: Lag) -> str:
    return subject(lag.row, (*PLACEMENT, "rail", "nodes", "pairs", "buffer"))


def _lag_text(lag: Lag) -> str:
    value, usual = (quantity(v, lag.row.unit, 3) for v in (value_of(lag.row), lag.usual))
    return f"{value} in {_test_name(lag)}, where {lag.of} is {usual}"


def _evidence(own: list[Diagnosed], context: Evaluation) -> str:
    first, sentences = own[0], []
    if len(own) > _MOST_NAMED:
        parts = [one.part for one in own]
        if all(part.ids or len(part.hosts) > 1 for part in parts) and len(parts) <= _MOST_SHOWN:
            sentences.append(f"They are {names_of(parts, context)}.")
        else:
            sentences.append(f"The nodes are {nodes_text(parts, context)}.")
    if first.kind is not SLOW and not first.is_explained:
        sentences.append(plain_evidence(first.lead, context))
    if lagging := [one for one in own if one.lags]:
        worst = min(lagging, key=lambda one: one.lags[0].share)
        who, is_plural = _who([worst], context)
        is_one = len(own) == 1 and worst.part.kind not in ("gpu", "node", "port")
        gives = "give" if is_plural else "gives"
        if len(own) > 1:
            sentences.append(f"At worst, {who} {gives} {_lag_text(worst.lags[0])}.")
        elif worst.lags[0].is_best:
            sentences.append(f"Even its best link gives {_lag_text(worst.lags[0])}.")
        elif is_one or is_plural:
            sentences.append(f"The slowest result is {_lag_text(worst.lags[0])}.")
        else:
            sentences.append(f"It gives {_lag_text(worst.lags[0])}.")
        if len(own) == len(lagging) == _MOST_NAMED:
            [other] = (one for one in lagging if one is not worst)
            lag, name = other.lags[0], _who([other], context)[0]
            sentences.append(f"For {name}, the worst is {_lag_text(lag)}.")
        if len(sentences) < 2 and len(worst.lags) > 1:
            sentences.append(f"Another test gives {_lag_text(worst.lags[1])}.")
    if len(own) == _MOST_NAMED and not lagging and own[1].lead is not first.lead:
        sentences.append(plain_evidence(own[1].lead, context))
    return " ".join(sentences) or plain_evidence(first.lead, context)


def _cause(first: Diagnosed, context: Evaluation) -> str:
    diagnosis, symptom = first.diagnosis, first.symptom
    likely = f"Most likely, {uncapital(diagnosis.cause)}"
    if first.is_explained:
        reading = uncapital(plain_evidence(first.lead, context))
        return f"The speed is lost because {reading} {likely}"
    if diagnosis.is_guess:
        return diagnosis.hedged_cause
    if causes := getattr(symptom, "causes", None):
        return f"The speed is likely lost because {likely_causes(causes)}."
    is_reasoned = isinstance(symptom, SlowPorts | Culprit | Shape) or symptom.kind == "crash"
    return diagnosis.cause if is_reasoned else likely


def _action(own: list[Diagnosed], assessment: Assessment) -> str:
    first = own[0]
    if first.kind is SLOW and first.diagnosis.is_guess and is_of_every_node(assessment.health):
        return "Start with what all the nodes share: their settings, firmware, power and cooling."
    gpus = Explanation(assessment.health).gpus(first.part) if len(own) == 1 else []
    serial = gpus[0].serial if len(first.part.ids) == len(gpus) == 1 else None
    # A missing card's index has passed to its neighbour.
    is_there = first.kind.name != "missing"
    return first.diagnosis.action + (
        f" Its serial number is {serial}." if serial and is_there else ""
    )


def _lag_figure(own: list[Diagnosed], context: Evaluation) -> Figure | None:
    pairs = [(one, lag) for one in own for lag in (one.lags if len(own) <= 3 else one.lags[:1])]
    shown = sorted(pairs, key=lambda pair: pair[1].share)[:_MOST_SHOWN]
    if not shown:
        return None
    worst, rows = shown[0][1], [lag.row for _, lag in shown]
    unit, is_one_test = worst.row.unit, len({(_test_name(g), g.usual) for _, g in shown}) == 1
    divisor, unit_name = shown_in(worst.usual, unit)
    bars = []
    for one, lag in shown:
        who, value = _who([one], context)[0], quantity(value_of(lag.row), lag.row.unit, 3)
        if is_one_test:
            bars.append(Bar(who, value_of(lag.row) / divisor, value, status="fault"))
        else:
            label = f"{who}: {subject_of(lag.row)}" if len(own) > 1 else subject_of(lag.row)
            text = f"{percent(lag.share)} ({value})"
            bars.append(Bar(str(label), 100 * lag.share, text, status="fault"))
    if is_one_test:
        usual = Bar(worst.of, worst.usual / divisor, quantity(worst.usual, unit, 3), status="good")
        chart = Bars(f"{capital(subject_of(worst.row))} ({unit_name})", [usual, *bars])
    else:
        chart = Bars("Share of the expected speed (%)", bars, [Mark(100, "expected")])
    shares = " to ".join(dict.fromkeys(percent(pair[1].share) for pair in (shown[0], shown[-1])))
    which = "faulty results" if len(shown) > 1 else "faulty result"
    which = f"{len(shown)} worst of {len(pairs):,} {which}" if len(pairs) > len(shown) else which
    verb = "reach" if len(shown) > 1 else "reaches"
    normal = "the limit" if any(lag.of == LIMIT for _, lag in shown) else "normal speed"
    return Figure(f"The {which} {verb} {shares} of {normal}.", lambda: chart, rows)


def _fault_table(own: list[Diagnosed], context: Evaluation) -> Table | None:
    """The readings of several faults, where they differ."""
    leads = list({id(one.lead): one.lead for one in own}.values())
    if len(own) <= _MOST_NAMED or len(leads) < 2:
        return None
    records = [{"Evidence": plain_evidence(one, context)} for one in leads[1:_MOST_SHOWN]]
    return table("Other nodes show the same kind of fault.", records)
