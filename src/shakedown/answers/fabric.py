"""Which MPI and fabric should we use?"""

from dataclasses import replace

from shakedown.analysis.contests import (
    contests,
    crosses_nodes,
    differing_only_in,
    fabric_of,
    stack_of,
)
from shakedown.analysis.dimensions import PATTERN, param
from shakedown.analysis.pairs import Pair
from shakedown.analysis.scaling import EFFICIENT
from shakedown.answers.base import Answer, AnswerKind
from shakedown.answers.communication import by_name, not_measured, without_an_answer
from shakedown.arguments.base import Assessment, Score
from shakedown.arguments.cases import amount, differs, job_label, lead_score
from shakedown.arguments.scaling import efficiency, judged_series, series_label
from shakedown.arguments.scores import share_of_peak
from shakedown.arguments.stacks import (
    Choice,
    best_library,
    choice_of,
    contrary_to,
    gap_within_a_node,
    lead_in,
    only_slower_used_tcp,
    sides,
    unlike_ports,
)
from shakedown.core.wording import capital, counted, digits, percent, times
from shakedown.document.blocks import Figure
from shakedown.document.results import metric_name
from shakedown.topics.base import Evaluation

_CHOICE = "mpi-and-fabric"
_MODULES = ("stacks", "fabric", "thresholds", "scaling")
_MAX_APPLICATIONS = 4


def answer(assessment: Assessment) -> Answer | None:
    context, made = assessment.context, assessment.made_by(*_MODULES)
    named, choice = by_name(made), choice_of(context)
    if not (choice.applications or choice.messages):
        wanted = {"fabric": "Messages between nodes"}
        wanted |= {"fabric effect": "Gain from the fabric", "MPI effect": "Gain from the MPI"}
        return without_an_answer(assessment, made, _CHOICE, wanted) if _CHOICE in named else None
    leads = [lead_in(one, context) for one in choice.applications]
    messages = [lead_in(one, context) for one in choice.messages]
    lead, library = (leads or messages)[0], best_library(choice, context)
    is_shown, (fast, slow) = differs(lead, context), sides(lead, context)
    if not is_shown:
        sentences = ["No difference was shown, so any of the choices that were tested will do."]
        advice = ["Choose the MPI and the network by cost and support."]
        if any(pair.verdict != "equivalent" for pair in leads or messages):
            sentences = [
                f"No difference was shown, but none is ruled out: {fast} led by up to "
                f"{percent(lead.ratio.value - 1)}, and there were too few launches to tell."
            ]
            advice.append("Repeat the launches if a gap of that size matters.")
    elif contrary_to(lead, choice.applications, context):
        sentences = ["No one choice is the fastest for all work.", named[_CHOICE].summary]
        advice = [named[_CHOICE].advice]
    elif leads and not crosses_nodes(lead.subject):
        sentences = [f"Use {fast} within a node.", named[_CHOICE].summary]
        advice = ["Compare them across nodes before choosing for larger jobs."]
    elif leads:
        sentences = [f"Use {fast} between the nodes.", named[_CHOICE].summary]
        advice = [f"Make {fast} the default for jobs on several nodes."]
    else:
        gain = (
            f"its {metric_name(lead.subject)} is {times(lead.ratio.value)} as good as with {slow}"
        )
        sentences = [f"Use {fast}: {gain}.", "No application was compared, so its gain is unknown."]
        advice = [f"Confirm the gain from {fast} with an application of your own."]
    if library and sides(library, context) != (fast, slow):
        sentence, recommendation = _on_the_library(library, lead, choice, context)
        sentences, advice = [*sentences[:2], sentence], [*advice, recommendation]
    # Under one MPI where possible, so that the row shows the fabric's part alone.
    alike = (next(differing_only_in("fabric", one, context), None) for one in choice.messages)
    between = [pair or whole for pair, whole in zip(alike, messages, strict=True)]
    scores = [_score(pair, context) for pair in (*_ends(leads), *between[:2])]
    scores += [_score(library, context, of_library=True)] if library else []
    if not messages and "fabric" in named:
        scores += [replace(one, reference="") for one in named["fabric"].scores]
    scaling = assessment.made_by("scaling")
    scores += [one.scores[0] for one in scaling if one.scores][: max(0, 5 - len(scores))]
    scores += not_measured(named, {_CHOICE: "Applications", "fabric": "Messages between nodes"})
    advice += [one.advice for one in made if one.name != _CHOICE and one.status == "weak"]
    advice += [] if any(one.advice for one in scaling) else [_job_size(context)]
    return Answer(
        sentences=sentences,
        scores=scores,
        chart=next((one.exhibit for one in made if isinstance(one.exhibit, Figure)), None),
        recommendations=list(filter(None, advice)),
        reference="Against",
        caveat=_caveat(lead, choice, context),
        states=(_CHOICE,),
    )


def _caveat(lead: Pair, choice: Choice, context: Evaluation) -> str:
    """What else than the kind of network is in the gap."""
    alone = gap_within_a_node(choice.applications[0], context) if choice.applications else None
    within = f"the widest gap is already {times(alone.ratio.value)} on one node" if alone else ""
    if alone and only_slower_used_tcp(alone):
        within = f"the {times(lead.ratio.value)} gap includes slower TCP inside each node"
    return "; ".join(filter(None, [unlike_ports(lead, context), within]))


def _job_size(context: Evaluation) -> str:
    """Where the best network is not enough."""
    every = judged_series(context)
    worst = min((one for one in every if one.axis == "nodes"), key=efficiency, default=None)
    if not worst or efficiency(worst) >= EFFICIENT:
        return ""
    return (
        f"Give a job like {series_label(worst, every, context)} at most "
        f"{counted(worst.knee.count, 'nodes')}: on {digits(worst.last.count)} it reaches only "
        f"{percent(efficiency(worst))} of the ideal speed."
    )


def _ends(leads: list[Pair]) -> list[Pair]:
    """The widest gaps, and the narrowest."""
    return (
        leads if len(leads) <= _MAX_APPLICATIONS else [*leads[: _MAX_APPLICATIONS - 1], leads[-1]]
    )


def _on_the_library(pair: Pair, lead: Pair, choice: Choice, context: Evaluation) -> tuple[str, str]:
    """A sentence and a recommendation on two MPIs over the same fabric."""
    (fast, slow), row = sides(pair, context), pair.subject
    if not differs(pair, context):
        return "No difference was shown between the MPI libraries.", "Keep the MPI that you know."
    if param(row, PATTERN) is None and contrary_to(pair, choice.applications, context):
        return (
            f"Whether {fast} or {slow} is the faster MPI depends on the work.",
            f"Time each application with {fast} and with {slow}.",
        )
    gain, is_less = times(pair.ratio.value), pair.ratio.value < lead.ratio.value
    if param(row, PATTERN) is None:
        start = "The MPI matters less" if is_less else "The MPI matters too"
        return (
            f"{start}: {fast} is up to {gain} as fast as {slow}.",
            f"Build applications with {fast}.",
        )
    over = f" over {fabric_of(row)}" if choice.pairs("library", context) else ""
    return (
        f"Among the MPI libraries, {fast} has the best {metric_name(row)}, {amount(row)}, and "
        f"{slow} the worst, {amount(pair.baseline)}, but no application compared them{over}.",
        "Before choosing an MPI, time your own application with each library.",
    )


def _score(pair: Pair, context: Evaluation, *, of_library: bool = False) -> Score:
    (fast, slow), row = sides(pair, context), pair.subject
    if param(row, PATTERN) is None:
        measure = capital(job_label(row, context))
        result, reference = f"{times(pair.ratio.value)} as fast with {fast}", slow
    else:
        measure = f"{capital(metric_name(row))} between nodes"
        library, other = (stack_of(one, context)[0] for one in (row, pair.baseline))
        measure += f" ({library})" if library and library == other else ""
        result, reference = f"{amount(row)} with {fast}", f"{amount(pair.baseline)} with {slow}"
    score = lead_score(f"{measure}, by MPI" if of_library else measure, result, pair, context)
    share = share_of_peak(row, context)
    return replace(score, of_peak=percent(share) if share else "", reference=reference)


def fit(assessment: Assessment) -> float:
    """The share of the results that were measured under several MPIs or fabrics."""
    context = assessment.context
    varied = sum(len(one.rows) for one in contests(context) if one.subject == "stack")
    return 0.6 * varied / (len(context.medians) or 1)


KIND = AnswerKind("Which MPI and fabric should we use?", answer, fit)
