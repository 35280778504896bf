"""How the nodes stood hours of load. A node that failed in it is among the faults."""

from collections.abc import Iterator

from shakedown.analysis.evidence import is_smoke_size
from shakedown.arguments.base import Argument, Assessment
from shakedown.core.wording import capital, counted, duration
from shakedown.topics.soak import SoakSummary, availability_text
from shakedown.topics.symptoms import Symptom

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
        who = who if len(sound) == len(nodes) else f"{len(sound):,} of {len(nodes):,} nodes"
        claim = f"{capital(who)} came through {duration(seconds)} of full load"
    lowest = min(each.value("availability") for each in nodes)
    share = "all" if lowest >= 100 else f"at least {availability_text(lowest)}"
    drifts = [each.value("drift") for each in nodes if "drift" in each.values]
    drift = "No node lost speed once it was warm."
    if len(drifts) < len(nodes):
        short = counted(len(nodes) - len(drifts), "node")
        drift = f"On {short} it was too short to show a loss of speed."
    elif any(drifts):
        drift = f"The largest loss of speed after warming up was {max(drifts):.1f}%."
    action = "Nothing more is needed for stability; soak any node again after a repair."
    if not is_clean:
        action = "Mend what failed or was cut short, and soak it again for the whole time."
    elif seconds < _LONG:
        action = "Soak new hardware for a day before accepting it: rare errors take hours to show."
    yield Argument(
        name="soak",
        section=nodes[0].row.benchmark,
        claim=claim + context.on_system(nodes[0].row),
        exhibit=None,
        evidence=f"It saw {counted(failures, 'failure') if failures else 'no failure'}, and every "
        f"node was available {share} of the time. {drift}",
        cause="",
        action=action,
        status="good" if is_clean else "neutral",
        weight=0.8,
        covers=list(summaries),
    )
