"""Where a site lets storage be loaded, and how much."""

from dataclasses import dataclass
from typing import Annotated

from shakedown.config.quantities import Count, parse_bytes
from shakedown.core.decoding import Parsed

SHARED = "shared"  # the value of a case's `scratch` that is not `local`


def _room(written: object) -> int:
    if written is None:
        raise ValueError("expected a size such as 2TiB")
    if (count := parse_bytes(written)) < 2**24:
        raise ValueError(f"expected at least 16MiB, found '{written}'; is its unit missing?")
    return count


def _folder(written: object) -> object:
    if isinstance(written, str) and not written.strip():
        raise ValueError("expected a folder")
    return written


_Folder = Annotated[str, Parsed(_folder)]


@dataclass(frozen=True)
class StorageSettings:
    local: _Folder | None = None  # by default Slurm's TmpFS, $TMPDIR or /tmp
    shared: _Folder | None = None  # never loaded unless it is named
    # In one folder at one time, of all nodes together.
    max_bytes: Annotated[int, Parsed(_room, minimum=1)] = 512 * 2**30
    max_files: Count = 100_000
