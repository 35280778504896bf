"""A made-up document that has every part of the layout, and awkward names in each."""

from dataclasses import replace

from shakedown.document.blocks import (
    Chapter,
    Document,
    Figure,
    FrontPage,
    Labelled,
    Section,
    Table,
    line,
)
from shakedown.document.charts import Bar, Bars, Cell, Grid, Mark

HOSTILE = '</script><img src=x onerror="alert(1)">{{< env HOME >}}'
SPEEDS = {"old": 2.0, "new": 8.0, HOSTILE: 5.0}
RATES = ["1.20 TB/s", "", "950 GB/s", "12.5 GB/s", "1,100 GB/s", "800 MB/s", "not run"]
TESTS = ["Memory", "Arithmetic", "Host link", "Network"]
SENTENCE = (
    "The memory delivers 3,080 GB/s, which is within a few percent of what its design allows. "
)


def against_each(make):
    each = {baseline: make(baseline) for baseline in SPEEDS}
    return replace(each["old"], against=each)


def ratio_chart(baseline):
    ratios = {name: speed / SPEEDS[baseline] for name, speed in SPEEDS.items()}
    bars = [Bar(name, ratio, f"{ratio:.2f}×", system=name) for name, ratio in ratios.items()]
    return Figure(f"Speeds against {baseline}.", lambda: Bars("Speed", bars, [Mark(1, "baseline")]))


def ratio_table(baseline):
    body = [[name, f"{speed / SPEEDS[baseline]:.2f}×"] for name, speed in SPEEDS.items()]
    return Table(f"Ratios to {baseline}.", ["System", "Ratio"], body, [False, True])


def node_exhibits(count):
    nodes = [f"node{at:03}" for at in range(1, count)] + [HOSTILE]
    cells = [
        Cell(node, test, None, "", status, f"note on {node}", f"node-{node}")
        for node in nodes
        for test in TESTS
        for status in ["fault" if (node, test) == (HOSTILE, "Network") else "good"]
    ]
    evidence = Table(
        "Each node's results.",
        ["Node", "Test", "Status"],
        [[cell.row, cell.column, ""] for cell in cells],
        [False] * 3,
        statuses=[cell.status for cell in cells],
        is_html_only=True,
        anchors=[cell.anchor for cell in cells],
    )
    return Figure("One node has a fault.", lambda: Grid("Node", "Test", cells)), evidence


def argument(number, bars=8):
    chart = Bars("GB/s", [Bar(f"kernel {at}", 90 + at, f"{90 + at}") for at in range(bars)])
    blocks = [
        Figure(f"Finding {number} is what the figure shows.", lambda: chart),
        line(2 * SENTENCE),
        Labelled("Why", 2 * SENTENCE),
        Labelled("What to do", SENTENCE),
    ]
    return Section(f"claim-{number}", f"Claim {number} is that the memory is fast", blocks)


def document(arguments=2, nodes=40, **front):
    grid, evidence = node_exhibits(nodes)
    statuses = ["good", "weak", "fault", "unknown", "neutral", "good", "good", "good"]
    scorecard = Table(
        "Scorecard.",
        ["Measure", "Result", "Share of peak", "A healthy machine", "Status"],
        [[f"Measure {at}", "3,080 GB/s", "92%", "85 to 95% of peak", ""] for at in range(8)],
        [False] * 5,
        statuses=statuses,
    )
    wide = [f"Quantity_{at}" for at in range(10)]
    rates = Table(
        "Rates.",
        ["Case", "Rate", *wide],
        [[f"case {at}", rate, *wide] for at, rate in enumerate(RATES)],
        [False, True] + [False] * len(wide),
    )
    page = FrontPage(
        "Is every node healthy?",
        [SENTENCE] * 3,
        scorecard,
        grid,
        [f"Advice {at}: {SENTENCE}" for at in (1, 2, 3)],
        "The last caveat.",
    )
    systems = Section("systems", "New is fastest", [against_each(ratio_chart), line(SENTENCE)])
    return Document(
        title="Forty nodes with four GPUs each",
        authors=["A. Author"],
        byline="A lab · 2026-01-01",
        notice="Synthetic data",
        logo=None,
        front=replace(page, **front),
        chapters=[
            Chapter("Which system is fastest?", [systems], "The new one is."),
            Chapter("How fast is it?", [argument(at) for at in range(1, arguments)]),
        ],
        appendix=[
            Section("systems", "All systems", [against_each(ratio_table)]),
            Section("rates", "All rates", [rates]),
            Section("nodes", "Every node", [evidence]),
        ],
        systems=list(SPEEDS),
    )
