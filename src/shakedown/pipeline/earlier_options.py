"""The options of a retest, which are those of the folder's results unless they are given."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from shakedown.config.options import Options
from shakedown.config.selection import Names, node_list, parse_names
from shakedown.config.study import study_names
from shakedown.core.errors import InputError, suggest
from shakedown.measure.collect import planned_attempts, system_of
from shakedown.measure.journal import DATABASE, Attempt, runs_in

FAILED = "failed"
_SLURMS = ("partition", "account", "nodes")


def named_nodes(options: Options) -> list[str]:
    """The nodes that --retest names; none for `failed`."""
    names = node_list(options.retest or "", "--retest")
    if not names or (len(names) > 1 and FAILED in map(str.lower, names)):
        raise InputError(f"--retest takes either nodes, such as gpu[07,12], or '{FAILED}'")
    return [] if names[0].lower() == FAILED else names


def as_before(asked: Options, given: Iterable[str]) -> Options:
    """The options, with those of the run that --retest follows in place of all not `given`."""
    if not asked.retest:
        return asked
    named, told = named_nodes(asked), {name: getattr(asked, name) for name in given}
    attempt = _followed(asked, told)
    setup = attempt.header.setup
    before = setup.options
    started_in = Path(json.loads((attempt.folder / "starter.json").read_bytes())["folder"])
    nodes = before.nodes
    before = replace(
        before,
        study=before.study if before.study in study_names() else setup.study.file,
        site=before.site and str(started_in / before.site),
        benchmarks=before.benchmarks and str(started_in / before.benchmarks),
        system=system_of(attempt),
        nodes=",".join([nodes, *named]) if isinstance(nodes, str) else nodes,
        engine="any",
        outdir=asked.outdir,
    )
    if told.get("scheduler") == "local":
        before = replace(before, **dict.fromkeys(_SLURMS))  # type: ignore[arg-type]
    only, skip = setup.selection.only, setup.selection.skip
    if told.get("study", before.study) != before.study:  # which may run other benchmarks
        only, skip = replace(only, benchmarks=[]), replace(skip, benchmarks=[])
    now_only, now_skip = _selection(asked, named)
    only = Names(
        now_only.benchmarks or only.benchmarks,
        only.nodes and list(dict.fromkeys(only.nodes + named)),
        only.gpus,
        now_only.idle,
    )
    skip = Names(
        [name for name in skip.benchmarks if name not in now_only.benchmarks] + now_skip.benchmarks,
        [name for name in skip.nodes if name not in named] + now_skip.nodes,
        skip.gpus,
    )
    return replace(
        replace(before, **told), only=only.as_text() or None, skip=skip.as_text() or None
    )


def _selection(asked: Options, named: list[str]) -> tuple[Names, Names]:
    """The --only and --skip beside --retest. Their benchmarks are checked with the study."""
    only, skip = parse_names(asked.only, "--only", None), parse_names(asked.skip, "--skip", None)
    if only.nodes:
        raise InputError("--retest and --only node:NAME both choose nodes; give one of them")
    if only.gpus or skip.gpus:
        raise InputError("--retest measures whole nodes; for one GPU, use --only without it")
    if both := [name for name in named if name in skip.nodes]:
        raise InputError(f"--retest asks for {both[0]}, and --skip leaves it out")
    return only, skip


def _followed(asked: Options, told: dict[str, object]) -> Attempt:
    """Of the folder's last study, size and system, the run that covered most."""
    outdir = Path(asked.outdir)
    attempts = [last for run in runs_in(outdir) for last in planned_attempts(run)[-1:]]
    attempts = [each for each in attempts if not each.header.setup.retest]
    if not (attempts and (outdir / DATABASE).is_file()):
        raise InputError(f"--retest: {outdir} holds no run; give the --outdir of the results")
    systems = {system_of(each) for each in attempts}
    if asked.system and asked.system not in systems:
        hint = suggest(asked.system, systems)
        raise InputError(f"--retest: {outdir} has no run of the system '{asked.system}'; {hint}")
    attempts = [each for each in attempts if asked.system in (None, system_of(each))]
    for name in ("labels", "partition", "study", "size"):
        alike = [a for a in attempts if getattr(a.header.setup.options, name) == told.get(name)]
        attempts = alike if name in told and alike else attempts

    def kind(attempt: Attempt) -> object:
        setup = attempt.header.setup
        return setup.study.name, setup.options.size, system_of(attempt), setup.labels

    def extent(attempt: Attempt) -> tuple[int, bool]:
        setup, members = attempt.header.setup, attempt.header.cluster.members
        chosen = sum(member.left_out != "not-chosen" for member in members)
        return chosen * len(setup.benchmarks), not setup.selection.only.gpus

    newest = attempts[::-1]
    # A look at one node or GPU does not change what the folder is about.
    last = min(
        newest, key=lambda a: any([(only := a.header.setup.selection.only).nodes, only.gpus])
    )
    return max((each for each in newest if kind(each) == kind(last)), key=extent)
