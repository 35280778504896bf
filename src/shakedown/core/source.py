"""Which files make a working copy of Shakedown, and which revision a copy is.

Building a wheel imports this, on Python 3.9 and with no other package.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from shakedown.core.commands import output_if_any
from shakedown.core.paths import PROJECT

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
VARIANTS = "params/variants.yaml"
# People keep their own files in a checkout, so a file that git does not track must look like code.
_CODE = re.compile(
    r"main\.nf|nextflow\.config|nextflow_schema\.json|bin/shakedown(-\w+)?"
    r"|(lib|modules)/.*\.(groovy|nf|config)|src/shakedown/.*\.(py|sql)"
    r"|(harness|benchmarks/[^/]+)/(.*\.(py|[ch]|[ch]pp|cuh?|inc|map)|(.*/)?CMakeLists\.txt)"
    r"|containers/([^/]+\.def|[^/]+/(spec\.txt|pom\.xml|[^/]+\.lock))"
    r"|reports/(.*\.jinja|_quarto\.yml|theme/[^/]+\.(css|html|js|lua|typ)|word/\w+\.(xml|rels))"
    r"|schemas/\w+\.schema\.json"
)
# The other kinds of file that the project has, for a copy without git.
_DATA = re.compile(
    r"params/.*\.(yaml|csv)|src/shakedown/.*\.(yaml|csv|json)|containers/[^/]+\.txt"
    r"|benchmarks/[^/]+/.*[^~]"
)


def source_files(root: Path = PROJECT) -> list[Path]:
    """The project's own files, uncommitted code included."""
    found = (path for name in PARTS for path in [root / name, *(root / name).rglob("*")])
    names = {path.relative_to(root).as_posix() for path in found if path.is_file()}
    tracked = _git_files(root, "--cached")
    if tracked:
        shipped = {benchmark_of(name) for name in tracked}
        own = {name for name in names if _CODE.fullmatch(name) and benchmark_of(name) in shipped}
        names &= tracked | own
    else:
        names = set(filter(looks_like_source, names))
    return sorted(root / name for name in names if not _is_hidden(name))


def pipeline_files(root: Path = PROJECT) -> list[Path]:
    """The source files that run a study, which leaves out the studies, sites and criteria."""
    return [path for path in source_files(root) if is_pipeline(path.relative_to(root).as_posix())]


def looks_like_source(name: str) -> bool:
    return bool(_CODE.fullmatch(name) or _DATA.fullmatch(name)) and not _is_hidden(name)


def is_pipeline(name: str) -> bool:
    return name == VARIANTS or not name.startswith("params/")


def benchmark_of(name: str) -> str | None:
    """The benchmark in whose folder a source file lies, if any."""
    return name.split("/")[1] if name.startswith("benchmarks/") else None


def source_revision(root: Path = PROJECT) -> str:
    """The commit, with a digest of the sources if they are not that commit's."""
    commit, changed = _commit(root)
    if commit and not changed:
        return commit
    sources = f"sources {source_digest(root)}"
    return f"{commit} with changes ({sources})" if commit else sources


def stamp(root: Path = PROJECT, copy: Path | None = None) -> str:
    """The text of STAMP, for a copy of these sources."""
    commit, changed = _commit(root)
    sources = source_digest(copy or root)
    return json.dumps({"commit": commit, "changed": changed, "sources": sources}) + "\n"


def source_digest(root: Path) -> str:
    files = pipeline_files(root)
    return digest_of_files((str(path.relative_to(root)), path.read_bytes()) for path in files)


def digest_of_files(files: Iterable[tuple[str, bytes]]) -> str:
    digest = hashlib.sha256()
    for name, content in files:
        digest.update(os.fsencode(name) + b"\0")
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:12]


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__pycache__")) for part in name.split("/"))


def _git(root: Path, *words: str) -> str | None:
    is_checkout = (root / ".git").exists()
    command = ["git", "-C", str(root), "--no-optional-locks", *words]
    return output_if_any(command) if is_checkout else None


def _git_files(root: Path, *which: str) -> set[str]:
    return set((_git(root, "ls-files", "-z", *which, "--", *PARTS) or "").split("\0")) - {""}


def _commit(root: Path) -> tuple[str | None, bool]:
    """The commit that the sources come from, and whether they have changed since."""
    if (root / ".git").exists():
        parts = [VARIANTS if part == "params" else part for part in PARTS]
        edited = _git(root, "status", "--porcelain", "-uno", "--", *parts) != ""
        code = {path.relative_to(root).as_posix() for path in pipeline_files(root)}
        shipped = {benchmark_of(name) for name in code} - {None}
        # A build sees every file in its benchmark's folder.
        added = any(
            name in code or (benchmark_of(name) in shipped and not _is_hidden(name))
            for name in _git_files(root, "--others", "--exclude-standard")
        )
        return _git(root, "rev-parse", "HEAD"), edited or added
    try:
        stamped = json.loads((root / STAMP).read_bytes())
        return stamped["commit"], stamped["changed"] or stamped["sources"] != source_digest(root)
    except (OSError, ValueError, KeyError, TypeError):
        return None, True
