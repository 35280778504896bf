"""Reading the kernel's files, any of which may be missing or unreadable."""

from pathlib import Path


def text(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip() or None
    except OSError:
        return None


def integer(path: Path) -> int | None:
    """None also for -1, the kernel's "unknown"."""
    content = text(path)
    return int(content) if content and content.isdigit() else None


def cpu_list(path: Path) -> list[int]:
    """0-3,8 is [0, 1, 2, 3, 8]."""
    cpus: list[int] = []
    for span in filter(None, (text(path) or "").split(",")):
        first, _, last = span.partition("-")
        cpus += range(int(first), int(last or first) + 1)
    return cpus


def fields(path: Path, separator: str = ":") -> dict[str, str]:
    """The first value of each key."""
    lines = (line.partition(separator) for line in reversed((text(path) or "").splitlines()))
    return {key.strip(): value.strip() for key, _, value in lines}
