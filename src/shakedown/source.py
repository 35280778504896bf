"""Which files make a working copy of Shakedown, and which revision a copy is.

Building a wheel imports this, on Python 3.9 and with no other package.
"""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path

from shakedown.commands import output_if_any
from shakedown.paths import PROJECT

PARTS = (
    "benchmarks",
    "bin",
    "containers",
    "harness",
    "lib",
    "main.nf",
    "modules",
    "nextflow.config",
    "nextflow_schema.json",
    "params",
    "reports",
    "schemas",
    "src",
)
# Carries the revision of a copy that has left its repository.
STAMP = "revision.json"
_LEFT_BY_TOOLS = ("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".nextflow")


def source_files(root: Path = PROJECT) -> list[Path]:
    found = (path for name in PARTS for path in [root / name, *(root / name).rglob("*")])
    return sorted(
        path
        for path in found
        if path.is_file()
        and not any(part.startswith(_LEFT_BY_TOOLS) for part in path.relative_to(root).parts)
    )


def source_revision(root: Path = PROJECT) -> str:
    """The commit, with a digest of the sources if they are not that commit's."""
    commit, changed = _commit(root)
    if commit and not changed:
        return commit
    sources = f"sources {_digest(root)}"
    return f"{commit} with changes ({sources})" if commit else sources


def stamp(root: Path = PROJECT) -> str:
    """The text of STAMP, for a copy of these sources."""
    commit, changed = _commit(root)
    return json.dumps({"commit": commit, "changed": changed, "sources": _digest(root)}) + "\n"


def _commit(root: Path) -> tuple[str | None, bool]:
    """The commit that the sources come from, and whether they have changed since."""
    git = ["git", "-C", str(root), "--no-optional-locks"]
    if (root / ".git").exists():
        status = output_if_any([*git, "status", "--porcelain", "-unormal", "--", *PARTS])
        return output_if_any([*git, "rev-parse", "HEAD"]), status != ""
    try:
        stamped = json.loads((root / STAMP).read_bytes())
        return stamped["commit"], stamped["changed"] or stamped["sources"] != _digest(root)
    except (OSError, ValueError, KeyError, TypeError):
        return None, True


def _digest(root: Path) -> str:
    digest = hashlib.sha256()
    for path in source_files(root):
        digest.update(os.fsencode(path.relative_to(root)) + b"\0")
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]
