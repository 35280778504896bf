"""How the nodes stood hours of load. A node that failed in it is among the faults."""

from collections.abc import Iterator

from shakedown.analysis.evidence import is_smoke_size
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.naming import nodes_text
from shakedown.core.wording import capital, counted, duration
from shakedown.document.blocks import table
from shakedown.topics.base import Evaluation
from shakedown.topics.soak import Soaked, SoakSummary, availability_text
from shakedown.topics.symptoms import Symptom

_MOST_LINES = 6
_LONG = 8 * 3600  # seconds, below which heat and rare errors may not show


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    summaries = context.found(SoakSummary)
    sized = [one for one in summaries if not is_smoke_size(one.rows[0], context.dataset)]
    if not sized:
        return
    soak = max(sized, key=lambda one: max(each.value("soak_time") for each in one.soaked)).soaked
    nodes = [each for each in soak if each.row.host]
    symptoms = context.found(Symptom, nodes[0].row.benchmark)
    troubled = {host for one in symptoms for part in one.components for host in part.hosts}
    whole = [each for each in nodes if "unfinished" not in each.row.resolved]
    sound = [each for each in whole if each.row.host not in troubled]
    seconds = min(each.value("soak_time") for each in sound or nodes)
    failures = sum(each.value("errors") for each in soak)
    is_clean = len(sound) == len(nodes) and not (failures or symptoms)
    if not sound:
        claim = "No node came through the whole soak"
    else:
        who = "the node" if len(nodes) == 1 else f"all {len(nodes):,} nodes"
        who = who if len(sound) == len(nodes) else f"only {len(sound):,} of {len(nodes):,} nodes"
        claim = f"{capital(who)} came through {duration(seconds)} of full load"
    claim += " without trouble" if sound and len(sound) < len(nodes) else ""
    if shared := sum(each.value("errors") for each in soak if not each.row.host):
        claim += f", but the jobs across them had {counted(shared, 'failure')}"
    evidence = "A loss of speed is counted from when a node was warm."
    if mix := str(nodes[0].row.resolved.get("mix", "")):
        tests = counted(len(mix.split(",")), "kind")
        evidence = f"The nodes ran {tests} of load round after round. {evidence}"
    if short := sum("drift" not in each.values for each in nodes):
        evidence += f" On {counted(short, 'node')} the soak was too short to show one."
    others = sorted((each for each in nodes if each not in sound), key=lambda e: -e.value("errors"))
    lines = [[each] for each in others] if len(others) <= _MOST_LINES else [others]
    records = [_record(own, context) for own in [*lines, sound] if own]
    failed = counted(failures, "failure") if failures else "no failure"
    caption = f"The soak saw {failed}."
    if len(records) < len(nodes):
        caption += " A row of several nodes gives the worst of them."
    result = f"no failure on {counted(len(nodes), 'node')}"
    action = "Nothing more is needed for stability; soak any node again after a repair."
    if not is_clean:
        action = "Mend what failed or was cut short, and soak it again for the whole time."
    elif seconds < _LONG:
        action = "Soak new hardware for a day before accepting it: rare errors take hours to show."
    yield Argument(
        name="soak",
        section=nodes[0].row.benchmark,
        claim=claim + context.on_system(nodes[0].row),
        exhibit=table(caption, records, [each.row for each in nodes]),
        evidence=evidence,
        cause="",
        action=action,
        status="good" if is_clean else "neutral",
        weight=0.8,
        scores=[Score(f"Soak of {duration(seconds)}", result, status="good")] if is_clean else [],
        covers=list(summaries),
    )


def _record(own: list[Soaked], context: Evaluation) -> dict[str, str]:
    drifts = [each.value("drift") for each in own if "drift" in each.values]
    return {
        "Nodes": nodes_text([each.part() for each in own], context),
        "Under load": duration(min(each.value("soak_time") for each in own)),
        "Failures": f"{max(each.value('errors') for each in own):,.0f}",
        "Available": availability_text(min(each.value("availability") for each in own)),
        "Speed lost": f"{max(drifts):.1f}%" if drifts else "not known",
    }
