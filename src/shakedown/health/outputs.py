"""A verdict as text, JSON, a list of nodes, a table for the vendor, and a report's section."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.ports import tested_ports
from shakedown.core.hostlists import abbreviated
from shakedown.core.wording import listing
from shakedown.document.blocks import Block, Bullets, Command, line
from shakedown.document.results import SYNTHETIC
from shakedown.health.explanation import Explanation, WordedFault, WordedGap
from shakedown.health.verdict import Health

VENDOR_COLUMNS = (
    *("system", "node", "component", "model", "serial", "pci_address", "uuid"),
    *("evidence", "cause", "action"),
)
_MOST_LISTED = 20
_LEAST_GROUPED = 3
_GPU_FACTS = ("index", "name", "serial", "pci_address", "uuid")
_HEADINGS = {
    "design": "Against the design",
    "reference": "Against known-good values",
    "peers": "Against like devices",
    "counters": "Counters",
    "shape": "Shapes",
    "not readable": "Not readable",
    "no reference": "No reference",
}


def as_data(health: Health) -> dict[str, object]:
    words = Explanation(health)
    checks = grouped(words.checked(), lambda check: check.outcome == "checked")
    return {
        "verdict": health.verdict,
        "summary": words.headline(),
        "synthetic": health.is_synthetic,
        "nodes": len(health.nodes),
        "fine": len(health.fine_nodes),
        "faults": [
            vars(fault)
            | {"evidence": " ".join(fault.evidence)}
            | {"gpus": [{n: getattr(gpu, n) for n in _GPU_FACTS} for gpu in fault.gpus]}
            for fault in map(words.fault, health.faults)
        ],
        "not_tested": _by_host(words.not_tested()),
        "not_judged": _by_host(words.not_judged()),
        "doubts": words.doubts(),
        "left_out": words.skipped(),
        "notes": words.notes(),
        "checked": list(map(asdict, checks.get(True, []))),
        "not_checked": list(map(asdict, checks.get(False, []))),
    }


def _by_host(gaps: Iterable[WordedGap]) -> list[dict[str, str]]:
    return [
        {"system": gap.system, "host": host, "reason": gap.reason}
        for gap in gaps
        for host in gap.hosts or [gap.system]
    ]


def faulty_hosts(health: Health) -> str:
    return abbreviated(host for fault in health.faults for host in fault.component.hosts)


def vendor_rows(health: Health) -> Iterator[tuple[object, ...]]:
    """A row for each faulty part, with what a vendor needs to find it."""
    notice = [f"{SYNTHETIC}."] if health.is_synthetic else []
    for fault in map(Explanation(health).fault, health.faults):
        parts = [(gpu.name, gpu.serial, gpu.pci_address, gpu.uuid) for gpu in fault.gpus]
        evidence = " ".join([*notice, *fault.evidence])
        for part in parts or [(None,) * 4]:
            place = fault.system, abbreviated(fault.hosts), fault.component
            yield *place, *part, evidence, fault.cause, fault.action


def as_text(health: Health, *, brief: bool = False) -> str:
    """The verdict for a terminal. `brief` leaves out what was checked."""
    words = Explanation(health)
    parts = [f"{SYNTHETIC}."] if health.is_synthetic else []
    parts.append(words.headline())
    faults = [
        f"{_place(fault, words)}: {fault.component}\n"
        f"  Evidence:  {' '.join(fault.evidence)}\n"
        f"  Cause:     {fault.cause}\n  Next step: {fault.action}"
        for fault in _grouped_faults(words)
    ]
    parts += _first(faults, "csv")
    for title, items in _lists(words, brief=brief):
        parts.append("\n  ".join([f"{title}:", *items]))
    if command := _drain_command(health):
        parts.append(f"To take the faulty nodes out of service:\n  {command}")
    return "\n\n".join(parts)


def health_blocks(health: Health) -> list[Block]:
    """For the appendix: every fault, every gap and every check."""
    words = Explanation(health)
    blocks: list[Block] = [line(f"The verdict on health is {health.verdict}: {words.tally()}.")]
    faults = _grouped_faults(words)
    entries = [
        f"{_place(fault, words)}, {fault.component}. Evidence: {' '.join(fault.evidence)} "
        f"Cause: {fault.cause} Next step: {fault.action}"
        for fault in faults[:_MOST_LISTED]
    ]
    for name, own in grouped(faults[_MOST_LISTED:], lambda one: (one.system, one.name)).items():
        hosts = [host for fault in own for host in fault.hosts]
        entries.append(f"Also {_place(replace(own[0], hosts=hosts), words)}: {name[1]}.")
    blocks += [Bullets(entries)] if entries else []
    for title, items in _lists(words, brief=False):
        if title != "Left out":  # which the section on limits has
            blocks += [line(f"{title}:"), Bullets(items)]
    if command := _drain_command(health):
        blocks += [line("To take the faulty nodes out of service:"), Command(command)]
    return blocks


def _place(fault: WordedFault, words: Explanation) -> str:
    return words.place(fault.system, fault.hosts)


def _grouped_faults(words: Explanation) -> list[WordedFault]:
    """The faults, with one entry for several nodes that have the same."""
    faults = map(words.fault, words.health.faults)
    alike = grouped(faults, lambda one: (one.system, one.component, one.cause, len(one.hosts)))
    listed = []
    for same in alike.values():
        if len(same) < _LEAST_GROUPED or len(same[0].hosts) != 1:
            listed += same
        else:
            listed.append(replace(same[0], hosts=[one.hosts[0] for one in same]))
    return listed


def _lists(words: Explanation, *, brief: bool) -> Iterator[tuple[str, list[str]]]:
    def by_reason(gaps: Iterable[WordedGap]) -> list[str]:
        return [
            f"{listing((words.place(gap.system, gap.hosts) for gap in own), 4)}: {reason}"
            for reason, own in grouped(gaps, lambda gap: gap.reason).items()
        ]

    checks = grouped(words.checked(), lambda c: c.basis if c.outcome == "checked" else c.outcome)
    checked = [
        f"{heading}: {listing(dict.fromkeys(check.name for check in checks[key]), 30)}."
        for key, heading in _HEADINGS.items()
        if key in checks and not brief
    ]
    if not brief and (ports := tested_ports(words.context.dataset.results)):
        checked.append(f"Ports measured one by one: {len(ports):,}.")
    lists = {
        "Not tested": by_reason(words.not_tested()),
        "Not judged": by_reason(words.not_judged()),
        "Notes": words.notes(),
        "Left out": [] if brief else words.skipped(),
        "To settle": words.doubts(),
        "Checked": checked,
    }
    for title, items in lists.items():
        if items:
            yield title, _first(items, "json")


def _drain_command(health: Health) -> str | None:
    """The command to drain the faulty nodes, unless two systems could share their names."""
    hosts = faulty_hosts(health)
    if not hosts or len(health.nodes) < 2 or len(health.context.all_systems) > 1:
        return None
    return f"scontrol update nodename={shlex.quote(hosts)} state=drain reason=shakedown"


def _first(items: list[str], whole_format: str) -> list[str]:
    left = len(items[_MOST_LISTED:])
    more = [f"shakedown health --format {whole_format} lists {left:,} more."] if left else []
    return items[:_MOST_LISTED] + more
