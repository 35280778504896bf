"""Stand-ins for paths, part by part, so that what lay within a folder still does."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

_PART = r"[\w.+@~%-]*[\w+]"
_START = r"(?:(?<![\w./<*~})\]])|(?<=\B-[ILB])|(?<=file://))"
# The same on every machine, and they tell which library was loaded. A site names its own volumes.
_SYSTEM = re.compile(
    r"/(usr(?!/local\b)|s?bin|lib(64)?|etc|proc|sys|shakedown|\.singularity\.d"
    r"|dev(?!/(mapper|disk|md|zvol)/))(/|$)"
)
_PLAIN = re.compile(
    r"|\.\.?|tmp|var|opt|usr|local|home|bin|lib|lib64|include|share|\.?cache|shakedown|results|raw"
    r"|benchmarks|builds|images?|prefixes|apptainer|singularity|mpirun|linux-x86_64"
    r"|dev|mapper|lib[\w.+-]+\.so[\d.]*"
)
_SUFFIX = re.compile(
    r"\.(ya?ml|json|csv|xlsx|docx|png|jpe?g|svg|sh|py|log|txt|sif)$", re.IGNORECASE
)


class Paths:
    def __init__(self, known: Collection[str], kept: Collection[str]) -> None:
        """`known` may have spaces, or only one part. `kept` are parts that mean something to us."""
        folders = {str(up) for path in known for up in [path, *PurePosixPath(path).parents]}
        odd = (each for each in folders if not re.fullmatch(rf"/|(/{_PART}){{2,}}", each))
        starts = "|".join(
            [*map(re.escape, sorted(odd, key=lambda each: (-len(each), each))), "(?!)"]
        )
        rest = rf"(?:/+{_PART})"
        self._known = rf"(?:{starts})(?![\w-]){rest}*"
        self._any = re.compile(rf"(?=/){_START}(?:{self._known}|/(?![\d-]){_PART}{rest}+)")
        self._kept = kept
        self._numbers: dict[str, int] = {}
        # In code, only what is surely this machine's: a folder of the run, two or more deep.
        own = sorted(
            (each for each in folders if self._is_telling(each)),
            key=lambda each: (-len(each), each),
        )
        self._own = re.compile(
            rf"(?=/){_START}(?:{'|'.join([*map(re.escape, own), '(?!)'])})(?![\w-]){rest}*"
        )

    def replaced(self, text: str) -> str:
        return self._any.sub(lambda found: self.stand_in(found[0]), text)

    def replaced_in_code(self, text: str) -> str:
        return self._own.sub(lambda found: self.stand_in(found[0]), text)

    def stand_in(self, path: str) -> str:
        return path if _SYSTEM.match(path) else "/".join(map(self._part, path.split("/")))

    def _is_telling(self, path: str) -> bool:
        parts = path.split("/")[1:]
        plain = all(_PLAIN.fullmatch(part) or part in self._kept for part in parts)
        return len(parts) > 1 and not plain and not _SYSTEM.match(path)

    def _part(self, part: str) -> str:
        if _PLAIN.fullmatch(part) or part in self._kept:
            return part
        suffix = _SUFFIX.search(part)
        number = self._numbers.setdefault(part, len(self._numbers) + 1)
        return f"path-{number}{suffix[0] if suffix else ''}"
