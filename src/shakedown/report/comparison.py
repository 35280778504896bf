"""The report of `shakedown compare`."""

from collections import Counter

from shakedown.analysis.dimensions import grouped, median_by, runs_behind
from shakedown.compare.changes import Change
from shakedown.compare.comparison import RunComparison
from shakedown.compare.history import History, history_blocks
from shakedown.compare.outputs import (
    VERDICTS,
    Namer,
    case_count,
    caveats,
    change_cells,
    method,
    ranked,
    result_set_name,
    roll_lists,
)
from shakedown.core.wording import capital, counted, listing
from shakedown.document.blocks import (
    Block,
    Chapter,
    Document,
    Section,
    line,
    table,
    titled_lists,
)
from shakedown.document.results import SYNTHETIC, name_of
from shakedown.model.dataset import configuration_name
from shakedown.report.body import argument_blocks
from shakedown.report.comparison_summary import arguments, front_page, rows_of, unmatched_table

_MAX_LISTED = 40


def compose_comparison(comparison: RunComparison, histories: list[History]) -> Document:
    both = (comparison.baseline, comparison.candidate)
    old, new = (listing(results.systems, 3) for results in both)
    runs = [
        run for results in both for run in runs_behind(results.dataset, results.dataset.results)
    ]
    dates = sorted(run.started[:10] for run in runs)
    sections = [
        Section("differences", "What differs", _differences(comparison)),
        Section("roll-call", "Nodes and parts", titled_lists(roll_lists(comparison))),
        Section("results", "Results", _results(comparison)),
        Section("unmatched", "Cases that were not compared", _unmatched(comparison)),
        Section("history", "History", history_blocks(histories)),
        Section("method", "Method", _method(comparison)),
    ]
    found = arguments(comparison)
    body = [Section(one.name, one.claim, argument_blocks(one, None)) for one in found]
    return Document(
        title=f"Comparison of {new} with " + ("its baseline" if old == new else old),
        authors=[],
        byline=" to ".join(dict.fromkeys(dates[:1] + dates[-1:])),
        notice=SYNTHETIC if any(run.origin == "synthetic" for run in runs) else None,
        logo=None,
        front=front_page(comparison, found),
        chapters=[Chapter(None, body)],
        appendix=[section for section in sections if section.blocks],
        systems=list(dict.fromkeys(name for results in both for name in results.systems)),
    )


def _differences(comparison: RunComparison) -> list[Block]:
    several = len(comparison.differences) > 1
    records = [
        {
            "System": system if several else "",
            "Fact": difference.fact,
            "Baseline": listing(difference.baseline, 3),
            "Candidate": listing(difference.candidate, 3),
        }
        for (_, system), differences in comparison.differences.items()
        for difference in differences
    ]
    if not records:
        return [line("No recorded fact about the machines or the software differs.")]
    facts = table("What differs between the machines, the software and the settings.", records)
    return [facts]


def _results(comparison: RunComparison) -> list[Block]:
    by_benchmark = grouped(comparison.changes, lambda change: name_of(change.subject))
    if not by_benchmark:
        return []
    records = [_counts(benchmark, changes) for benchmark, changes in by_benchmark.items()]
    counts = table("Verdicts by benchmark.", records, rows_of(comparison.changes), "Results")
    changes = ranked(comparison.changes)
    moved = [one for one in changes if one.verdict in ("slower", "faster") or one.looks_slower]
    listed = (moved if len(changes) > _MAX_LISTED and moved else changes)[:_MAX_LISTED]
    caption = "Results side by side, the regressions first."
    if len(changes) > len(listed):
        caption += f" These are {len(listed)} of {len(changes):,}; --format json has all."
    name = Namer(comparison)
    cells = [change_cells(change, name) for change in listed]
    for record in cells:
        record["Result"] = capital(record["Result"])
        for column in ("Baseline", "Candidate", "Interval"):  # so that only the names wrap
            record[column] = record[column].replace("–", " to ").replace(" ", "\N{NO-BREAK SPACE}")
        record["Verdict"] += f" ({notes})" if (notes := record.pop("Notes")) else ""
    details = table(caption, cells, rows_of(listed), "Baseline")
    details.numeric[-1] = False
    return [counts, details]


def _counts(benchmark: str, changes: list[Change]) -> dict[str, str]:
    verdicts = Counter(change.verdict for change in changes)
    ratios = sorted(change.known_ratio.value for change in changes if change.known_ratio)
    return {
        "Benchmark": capital(benchmark),
        "Results": f"{len(changes):,}",
        **{capital(verdict): f"{verdicts[verdict]:,}" for verdict in VERDICTS},
        "Median ratio": f"{median_by(ratios, float):.3f}" if ratios else "",
        "Lowest": f"{ratios[0]:.3f}" if ratios else "",
    }


def _unmatched(comparison: RunComparison) -> list[Block]:
    name, blocks = Namer(comparison), list[Block]()
    for what, unmatched in (
        ("with a value in the baseline only", comparison.only_baseline),
        ("with a value in the candidate only", comparison.only_candidate),
        ("with no value on either side", comparison.neither),
    ):
        if unmatched:
            caption = f"{counted(case_count(unmatched), 'case')} {what}."
            blocks.append(unmatched_table(caption, unmatched, name))
    return blocks


def _method(comparison: RunComparison) -> list[Block]:
    records = [
        {
            "Side": title,
            "Run": run.id,
            "System": configuration_name(run.system, run.labels),
            "Origin": run.origin,
            "Date (UTC)": run.started[:16].replace("T", " "),
        }
        for title, results in (
            ("Baseline", comparison.baseline),
            ("Candidate", comparison.candidate),
        )
        for run in runs_behind(results.dataset, results.dataset.results)
    ]
    runs = table("The runs that were compared.", records)
    text = (
        "Cases match on their benchmark and the parameters that were asked for. A ratio's interval "
        "is Welch's, on the logarithms of the launches, with the scatter of like results and "
        f"Bonferroni's correction; a single launch gives none. {method(comparison)} Anything else "
        "is inconclusive."
    )
    sides = (
        f"The baseline is {result_set_name(comparison.baseline)}. The candidate is "
        f"{result_set_name(comparison.candidate)}."
    )
    return [line(text), line(" ".join([sides, *caveats(comparison)])), runs]
