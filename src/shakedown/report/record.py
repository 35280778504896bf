"""How the values were obtained, what they leave out, and how to obtain them again."""

import re

from shakedown.analysis.dimensions import cases_of, grouped, is_on_cpu
from shakedown.analysis.peaks import peak_of
from shakedown.core.wording import clipped, counted, digits, listing, with_detail
from shakedown.document.blocks import Block, Bullets, Command, Table, line, table
from shakedown.document.results import automatic, name_of, settings_of
from shakedown.model import RunInfo
from shakedown.model.dataset import Result, configuration_name
from shakedown.topics.base import Evaluation, Finding
from shakedown.topics.energy import NotMetered
from shakedown.topics.runs import SHARED_DEVICE_CAVEAT, Flagged, SharedDevice, Unfinished
from shakedown.topics.system import OneMachine

_MAX_COMMANDS = 6


def runs_used(context: Evaluation) -> list[RunInfo]:
    """The runs with a result in the report, or a description of one of its machines."""
    dataset = context.dataset
    used = {row.run for row in dataset.results}
    return [
        run
        for run in dataset.runs.values()
        if run.id in used or not used or (run.origin == "imported" and run.id in dataset.machines)
    ]


def method_blocks(context: Evaluation) -> list[Block]:
    dataset = context.dataset
    ok = [row for row in dataset.results if row.status == "ok"]
    ok = [row for row in dataset.primary if row.status == "ok"] or ok
    origins = grouped(ok, lambda row: dataset.runs[row.run].origin)
    sentences = []
    if measured := origins.get("measured"):
        counts = sorted({row.n for row in measured})
        launches = counted(counts[-1], "launch")
        launches = launches if len(counts) == 1 else f"{counts[0]} to {launches}"
        sentences.append(
            f"Shakedown measured each case in {launches}. Every launch checks its own answer and "
            "reports where it ran; a wrong answer or a wrong placement leaves the case without a "
            "value. A launch yields the median of its samples."
        )
    if imported := origins.get("imported"):
        files = {file.sha256 for row in imported for file in row.evidence}
        sentences.append(
            f"{counted(len(cases_of(imported)), 'case')} came from "
            f"{counted(len(files), 'imported file')}, "
            "with the values that their programs or authors reported; Shakedown did not run them."
        )
    if "synthetic" in origins:
        sentences.append("The synthetic results were generated, and describe no real machine.")
    if not sentences:
        return [line("There is no method to describe: no case gave a value.")]
    rules = []
    if any(row.n > 1 for row in ok):
        rules.append(
            "A case's value is the geometric mean of its launches, with a 95% Student's t interval "
            "on their logarithms. Runs are never pooled."
        )
        if context.comparisons:
            rules.append(
                "One result is called faster or slower than another only if the whole interval of "
                f"their ratio lies beyond a margin of {digits(100 * context.margin)}%, and "
                "equivalent only if it lies within; anything else is inconclusive."
            )
    if any(row.n == 1 for row in ok):
        rules.append("A single launch has no interval, and supports no claim of significance.")
    if context.scaling:
        rules.append(
            "Speed-up is relative to the smallest count measured, and efficiency is the speed-up "
            "as a share of the ideal."
        )
    if context.like_devices:
        rules.append(
            "A GPU or node is called slow if it lies more than five robust standard deviations, "
            f"and more than {digits(100 * context.margin)}%, below the median of its peers."
        )
    return [line(" ".join(sentences)), line(" ".join(rules))]


def limits_blocks(context: Evaluation) -> list[Block]:
    blocks = list[Block]()
    dataset = context.dataset
    if caveats := _caveats(context):
        blocks.append(Bullets(caveats))
    lacking = [row for row in dataset.results if row.status != "ok" and not row.excluded]
    # The caveats sum up what the meters missed.
    listed = [row for row in lacking if row.kind not in ("energy", "copy")]
    if listed:
        groups = grouped(
            listed, lambda row: (row.status, row.configuration, row.benchmark, row.reason)
        )
        records = [
            _cases(groups[key], context) | {"Outcome": key[0], "Reason": clipped(key[3] or "", 300)}
            for key in sorted(groups, key=lambda key: key[0])
        ]
        blocks.append(table("Cases without a value, and why.", records, listed))
    if dataset.exclusions:
        records = [
            _cases(rows, context) | {"Date": exclusion.date[:10], "Reason": exclusion.reason}
            for exclusion in dataset.exclusions
            for rows in grouped(
                exclusion.rows, lambda row: (row.configuration, row.benchmark)
            ).values()
        ]
        rows = [row for exclusion in dataset.exclusions for row in exclusion.rows]
        blocks.append(table("Excluded results, whose evidence is kept.", records, rows))
    if dataset.superseded:
        blocks.append(_superseded(context))
    if not (lacking or dataset.exclusions or dataset.superseded) and dataset.results:
        blocks.append(line("Every case in the database gave a value, and none was excluded."))
    return blocks or [line("The database holds no results.")]


def _superseded(context: Evaluation) -> Table:
    earlier = grouped(context.dataset.superseded, lambda row: (row.configuration, row.benchmark))
    records = [
        {
            "System": context.name(configuration),
            "Benchmark": name_of(rows[0]),
            "Runs": f"{len({row.run for row in rows}):,}",
            "Cases": f"{len({(row.run, row.case_id) for row in rows}):,}",
        }
        for (configuration, _), rows in earlier.items()
    ]
    caption = "Earlier results that this report leaves out, because it uses each case's latest run."
    return table(caption, records, numeric="Runs")


def reproduce_blocks(context: Evaluation) -> list[Block]:
    runs, blocks = runs_used(context), list[Block]()
    commands = list(dict.fromkeys(run.command for run in runs if run.command))
    if commands:
        blocks.append(line("To obtain the results again:"))
        blocks += [Command(command) for command in commands[-_MAX_COMMANDS:]]
    blocks.append(line("The database holds every raw log, and this report is made from it alone:"))
    blocks.append(Command("shakedown report --db results.sqlite"))
    records = [_run_record(same, context) for same in grouped(runs, _run_key).values()]
    if records:
        blocks.append(table("The runs behind this report.", records))
    used = {(row.run, row.build) for row in context.dataset.results}
    builds = {
        (build.benchmark, build.device, build.runtime, build.binary_sha256): {
            "Program": with_detail(build.benchmark, build.device or ""),
            "Runtime": build.container or build.runtime,
            "Target": build.target or "",
            "Binary": (build.binary_sha256 or "")[:12],
            "Lock": (build.lock_sha256 or "")[:12],
            "Image": (build.image_sha256 or "")[:12],
        }
        for run in runs
        for name, build in run.builds.items()
        if (run.id, name) in used
    }
    if builds:
        has_sums = any(one["Binary"] or one["Lock"] or one["Image"] for one in builds.values())
        caption = ", by the start of their SHA-256 checksums" if has_sums else " that were run"
        blocks.append(table(f"The programs{caption}.", list(builds.values())))
    return blocks


def _run_key(run: RunInfo) -> tuple[str, str]:
    """A key that is equal for a system's imports, which are too many to list."""
    return configuration_name(run.system, run.labels), "" if run.origin == "imported" else run.id


def _run_record(runs: list[RunInfo], context: Evaluation) -> dict[str, str]:
    run, is_imported = runs[-1], runs[-1].origin == "imported"
    stored = configuration_name(run.system, run.labels)
    shown = context.name(stored)
    is_renamed = shown not in (stored, run.system)
    return {
        "Run": counted(len(runs), "import") if is_imported else run.id,
        "System": shown if is_renamed else stored,
        "Stored as": stored if is_renamed else "",  # by which commands find it
        "Origin": run.origin + ("" if run.finished else ", unfinished"),
        "Date (UTC)": run.started[: 10 if is_imported else 16].replace("T", " "),
        "Size": run.size or "",
        "Source": " ".join(filter(None, [run.version, _short(run.revision or "")])),
    }


def _cases(rows: list[Result], context: Evaluation) -> dict[str, str]:
    cases = cases_of(rows)
    first = cases[0]
    differing = {
        n for n in first.params if any(row.params.get(n) != first.params[n] for row in cases)
    }
    count = counted(len(cases), "case") if len(cases) > 1 else ""
    return {
        "System": context.name(first.configuration) if context.on_system(first) else "",
        "Benchmark": name_of(first),
        "Cases": ": ".join(filter(None, [count, settings_of(first, differing | automatic(first))])),
    }


def _caveats(context: Evaluation) -> list[str]:
    limits: tuple[type[Finding], ...] = (Unfinished, Flagged, OneMachine, NotMetered)
    caveats = [context.text(finding).whole for kind in limits for finding in context.found(kind)]
    if sharing := context.found(SharedDevice):
        names = listing(dict.fromkeys(name_of(finding.rows[0]) for finding in sharing))
        caveats.append(
            f"Some cases of {names} had several logical devices on one GPU. {SHARED_DEVICE_CAVEAT}"
        )
    runs = runs_used(context)
    if any(run.size == "smoke" for run in runs):
        caveats.append(
            "Cases at the smoke size only show that everything runs: they are too small and too "
            "short to judge the hardware by."
        )
    caveats += dict.fromkeys(
        f"A run was restricted by {run.selection}." for run in runs if run.selection
    )
    if any("oversubscribed" in row.flags for row in context.medians):
        caveats.append("Cases that oversubscribed cores do not count as scaling.")
    if virtual := [context.name(n) for n, nodes in context.systems.items() if nodes[0].virtual]:
        caveats.append(
            f"Results on {listing(virtual)} come from a virtual machine, whose host may have had "
            "other work."
        )
    if single := dict.fromkeys(name_of(row) for row in context.dataset.primary if row.n == 1):
        caveats.append(
            f"Results from single launches, whose scatter is unknown: {listing(single, 12)}."
        )
    kinds = grouped(
        (row for row in context.best if row.ceiling_kind),
        lambda row: name_of(row) + (" on CPUs" if is_on_cpu(row) else ""),
    )
    bounded = {name for name, rows in kinds.items() if any(peak_of(row, context) for row in rows)}
    if unbounded := [name for name in kinds if name not in bounded]:
        caveats.append(
            f"No ceiling is known for {listing(unbounded)}: the hardware facts that it needs were "
            "neither probed nor declared."
        )
    return caveats


def _short(revision: str) -> str:
    """The revision with its commit cut short. What follows says that the sources were changed."""
    return re.sub(r"^([0-9a-f]{12})[0-9a-f]+", r"\1", revision)
