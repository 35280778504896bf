"""A statement computed from results, with the rows that support it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from shakedown.dataset import Result

Severity = Literal["problem", "notable", "detail"]


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str  # whole sentences of plain text, never markup
    severity: Severity = "detail"  # abstracts quote problems first, then what is notable
    benchmark: str | None = None  # None: about the machine, or about several benchmarks
    configurations: list[str] = field(default_factory=list)
    rows: list[Result] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)  # the figures in `text`, as JSON values
