"""A statement computed from results, with the rows that support it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from shakedown.dataset import Result

Severity = Literal["problem", "notable", "detail"]


@dataclass(frozen=True)
class Finding:
    kind: str
    summary: str  # a sentence that can stand alone; plain text, never markup
    severity: Severity = "detail"  # abstracts quote problems first, then what is notable
    more: str = ""  # the sentences that follow it in its own section
    benchmark: str | None = None  # None: about the machine, or about several benchmarks
    configurations: list[str] = field(default_factory=list)
    rows: list[Result] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)  # the figures in `text`, as JSON values

    @property
    def text(self) -> str:
        return f"{self.summary} {self.more}".strip()

    @classmethod
    def about(
        cls,
        rows: list[Result],
        kind: str,
        summary: str,
        severity: Severity = "detail",
        more: str = "",
        **data: Any,
    ) -> "Finding":
        benchmarks = {row.benchmark for row in rows}
        benchmark = benchmarks.pop() if len(benchmarks) == 1 else None
        configurations = list(dict.fromkeys(row.configuration for row in rows))
        return cls(kind, summary, severity, more, benchmark, configurations, rows, data)
