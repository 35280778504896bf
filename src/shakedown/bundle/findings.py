"""The findings as a bundle states them."""

from pathlib import Path

from shakedown.analysis.evaluation import evaluate
from shakedown.files import digest_of, file_sha256
from shakedown.report.authorship import choices_of, kept_or, stored_authorship
from shakedown.store.read import load_dataset


def findings_of(database: Path, folder: Path) -> list[dict[str, str]]:
    """Under the report options of `folder`, as its report has them."""
    dataset = load_dataset(database).latest()
    options = kept_or(stored_authorship(database, dataset), folder).options
    return [
        {"kind": finding.kind, "severity": finding.severity, "text": finding.text}
        for finding in evaluate(dataset, choices_of(options)).findings
    ]


def code_digest() -> str:
    """Other code may word the same results differently."""
    return digest_of(sorted(map(file_sha256, Path(__file__).parents[1].rglob("*.py"))))
