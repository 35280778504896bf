"""What a report covers and what it leaves open: its title, first and last sections, and caveats."""

from collections import Counter

from shakedown.analysis.dimensions import cases_of, grouped
from shakedown.analysis.entries import is_sized_to_fit
from shakedown.analysis.evidence import disturbance, is_smoke_size
from shakedown.analysis.rankings import speed_entries
from shakedown.arguments.base import Assessment
from shakedown.arguments.cases import CPUS_ALONE, leaves_gpus_idle
from shakedown.core.wording import capital, counted, listing, plural, uncapital
from shakedown.document.blocks import Section, line
from shakedown.document.hardware_names import declared_hardware, hardware_name
from shakedown.model import OUR_PROGRAM
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.runs import Unfinished
from shakedown.topics.system import OneMachine, outline

_MAX_DESCRIBED, _MAX_NAMED = 3, 4
_CAVEAT_WORDS = 36
_LONGEST_KINDS, _LONGEST_PAIR = 60, 84  # characters: a title keeps to two lines


def title_of(assessment: Assessment) -> str:
    context, rolls = assessment.context, Counter(node.system for node in assessment.health.nodes)
    systems = context.all_systems
    names = [context.name(system) for system in systems]
    hardware = [hardware_name(context, system, rolls[system]) for system in systems]
    kinds = list(dict.fromkeys(filter(None, hardware)))
    if len(names) == 1:
        return (
            f"Evaluation of the {kinds[0]} “{names[0]}”" if kinds else f"Evaluation of {names[0]}"
        )
    aside = _aside(context)
    main = [one for one in zip(systems, hardware, strict=True) if one[0] not in aside]
    if len(main) == len({kind for _, kind in main if kind}) == 2:
        pair = " and ".join(f"the {kind} “{context.name(system)}”" for system, kind in main)
        return f"Evaluation of {pair}" if len(pair) <= _LONGEST_PAIR else capital(pair)
    if all(hardware) and 0 < len(listing(kinds)) <= _LONGEST_KINDS:
        return f"{len(names)} configurations compared: {listing(kinds)}"
    if len(names) > _MAX_NAMED:
        return f"A comparison of {len(names)} systems"
    return f"Evaluation of {listing(names) or 'no system'}"


def _aside(context: Evaluation) -> dict[str, str]:
    """Of many systems, those that ran only one and the same benchmark, each with its name."""
    by_system = grouped(_valued(context), lambda row: row.configuration)
    alone = {
        system: rows[0].benchmark
        for system, rows in by_system.items()
        if all(row.benchmark == rows[0].benchmark for row in rows)
    }
    is_aside = len(set(alone.values())) == 1 and len(alone) < len(by_system) > _MAX_NAMED
    return alone if is_aside else {}


def _unused_nodes(assessment: Assessment) -> str:
    return next((one.claim for one in assessment.arguments if one.name == "unused-nodes"), "")


def opening(assessment: Assessment) -> Section:
    context, follows = assessment.context, assessment.options.follows
    names = [context.name(name) for name in context.all_systems]
    benchmarks = dict.fromkeys(row.benchmark for row in _valued(context))
    rolls = Counter(node.system for node in assessment.health.nodes)
    sentences = [
        f"The system {context.name(name)} {outline(nodes, rolls[name])}."
        for name, nodes in context.systems.items()
        if len(context.systems) <= _MAX_DESCRIBED
    ]
    sentences += [
        f"The system {context.name(name)} is given as: {words.rstrip('.')}."
        for name in context.all_systems
        if name not in context.systems and len(names) <= _MAX_DESCRIBED
        if (words := declared_hardware(context, name))
    ]
    if len(sentences) < len(names) > _MAX_DESCRIBED:  # page 1 names a few
        sentences.insert(0, f"The systems are {listing(names, 12)}.")
    sentences += [f"{unused}."] if (unused := _unused_nodes(assessment)) else []
    if follows and benchmarks:
        sentences.append(f"The experiments follow {follows}.")
    sentences += _stand_ins(assessment)
    claim = f"The evidence is {counted(len(benchmarks), 'benchmark')} on "
    aside = _aside(context)
    claim += counted(len(names) - len(aside), "system")
    if aside:
        claim += f", and {context.short_name(min(aside.values()))} on {len(aside):,} more"
    blocks = [line(" ".join(sentences))] if sentences else []
    return Section("introduction", claim if benchmarks else "No test gave a result", [*blocks])


def closing(assessment: Assessment) -> Section:
    """The experiments that were planned and never ran. Failures have an argument."""
    context = assessment.context
    by_benchmark = grouped(context.dataset.primary, lambda row: row.benchmark)
    skipped = [
        context.short_name(name)
        for name, rows in by_benchmark.items()
        if all(row.status == "skipped" for row in rows)
    ]
    if not skipped:
        return Section("conclusion", "Conclusion", [])
    text = (
        f"There is no result for {listing(skipped, 12)}, which did not run here. "
        "The appendix gives the reason for each case."
    )
    claim = "Part of the plan could not be measured"
    return Section("conclusion", claim, [line(text)])


def caveat_line(assessment: Assessment, of_answer: str, said: str) -> str:
    """The gravest limits of the evidence that the answer has not `said`, as far as a line goes."""
    context, unused = assessment.context, _unused_nodes(assessment)
    dataset, rows = context.dataset, _valued(context)
    cases = cases_of(dataset.primary)
    virtual = [name for name, nodes in context.systems.items() if nodes[0].virtual]
    skipped = sum(row.status == "skipped" for row in cases)
    disturbed = sum(bool(disturbance(row)) for row in cases)
    excluded = sum(row.excluded for row in cases)
    smoke = [is_smoke_size(row, dataset) for row in rows]
    single = [row.n == 1 for row in rows]
    imported = [dataset.runs[row.run].origin == "imported" for row in rows]
    jobs = [one.row for one in speed_entries(context)]
    has_applications = not all(map(is_sized_to_fit, jobs))
    is_on_cpus = has_applications and leaves_gpus_idle(jobs, context) and CPUS_ALONE not in said
    incomplete = sum("incomplete" in row.flags for row in cases)
    revisions = {
        frozenset(filter(None, (dataset.runs[row.run].revision for row in own)))
        for own in grouped(rows, lambda row: row.system).values()
    }
    clauses = {
        "a run had not finished": context.found(Unfinished),
        f"{_share(smoke)} tests were too small to judge hardware by": any(smoke),
        f"the authors excluded {counted(excluded, 'test')}": excluded,
        f"{counted(disturbed, 'disturbed test')} may understate the machine": disturbed,
        uncapital(unused): unused,
        f"the applications ran {CPUS_ALONE}": is_on_cpus,
        of_answer.rstrip("."): of_answer,
        "the systems ran different revisions of Shakedown": len(revisions - {frozenset()}) > 1,
        f"{counted(incomplete, 'test')} had fewer launches than planned": incomplete,
        "the nodes were parts of one machine": context.found(OneMachine),
        "a virtual machine may share its host": virtual and "virtual" not in of_answer,
        f"{_share(imported)} results were imported": any(imported),
        f"{_share(single)} results are of one run, so their scatter is unknown": any(single),
        f"{skipped:,} of {counted(len(cases), 'test')} could not run": skipped,
    }
    kept: list[str] = []
    for clause in (clause for clause, holds in clauses.items() if holds):
        if not kept or len(" ".join([*kept, clause]).split()) <= _CAVEAT_WORDS:
            kept.append(clause)
    if not kept:
        return "The results hold for the hardware, software and problem sizes in the appendix."
    return f"{capital('; '.join(kept))}."


def _share(flags: list[bool]) -> str:
    return "all" if all(flags) else "some"


def _valued(context: Evaluation) -> list[Result]:
    return [row for row in context.dataset.primary if row.status == "ok"]


def _stand_ins(assessment: Assessment) -> list[str]:
    """A sentence on the benchmarks that took the place of a program that did not run."""
    context = assessment.context
    rows = {row.benchmark: row for row in _valued(context)}
    originals = {
        name: list(map(context.short_name, others))
        for name, others in assessment.options.stand_ins.items()
        if name in rows and rows.keys().isdisjoint(others)
    }
    clauses = []
    for others, names in grouped(originals, lambda name: listing(originals[name])).items():
        ours = [name for name in names if rows[name].program == OUR_PROGRAM]
        parts = [context.short_name(name) for name in names if name not in ours]
        kind = plural("benchmark", len(ours))
        parts += [f"Shakedown's {listing(map(context.short_name, ours))} {kind}"] if ours else []
        clauses.append(f"{listing(parts)} for {others}")
    if not clauses:
        return []
    return [f"Some programs stand in for others, whose results would differ: {'; '.join(clauses)}."]
