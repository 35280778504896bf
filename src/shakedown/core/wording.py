"""Numbers, lists and the mechanics of a sentence, for messages and reports alike."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NOUNS = {"gpus": "GPU", "nodes": "node", "ranks": "rank", "threads": "thread", "copies": "copy"}
_TYPED: ContextVar[tuple[str, ...]] = ContextVar("typed", default=())
_UNPRINTABLE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
)


def digits(value: float, significant: int = 3) -> str:
    """A rounded number, without an exponent unless it is very large or very small.

    A whole number keeps its digits, because it is a count or a setting.
    """
    size = abs(value)
    if size == 0 or not 1e-4 <= size < 1e10:
        return f"{value:.{significant}g}"
    decimals = significant - 1 - math.floor(math.log10(size))
    if value != int(value) and size >= 1000:
        value = round(value, max(decimals, 2 - math.floor(math.log10(size))))
    text = f"{value:,.{max(0, decimals)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def size(count: float, *, binary: bool = False) -> str:
    """A number of bytes: in binary units if asked or if round in those, otherwise in decimal."""
    binary = binary or (count % 256 == 0 and count % 10**6 != 0)
    base, prefixes = (1024, ("Ki", "Mi", "Gi")) if binary else (1000, ("k", "M", "G"))
    for power in (3, 2, 1):
        if count >= base**power:
            amount = count / base**power
            return f"{digits(round(amount) if amount >= 1000 else amount)} {prefixes[power - 1]}B"
    return f"{digits(count, 4)} B"


def duration(seconds: float) -> str:
    """A rough time. Stored reasons quote it, and `verify` words them again."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def plural(noun: str, count: float = 2) -> str:
    noun = _NOUNS.get(noun, noun)
    if count == 1:
        return noun
    if noun == "copy":
        return "copies"
    return f"{noun}es" if noun.endswith("h") else f"{noun}s"


def counted(count: float, noun: str) -> str:
    return f"{digits(count, 4)} {plural(noun, count)}"


def listing(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def percent(share: float, decimals: int | None = None) -> str:
    if decimals is None:
        decimals = 1 if abs(share) < 0.0995 else 0
    return f"{share * 100 + 1e-9:.{decimals}f}%"


def plus_minus(half_width: float) -> str:
    """An interval's relative half-width, such as "±0.4%". It never rounds to zero."""
    return f"±{percent(max(half_width, 0.0001), 2 if half_width < 0.001 else 1)}"


def times(ratio: float) -> str:
    if ratio < 0.1:
        return f"{digits(ratio, 2)}×"
    if ratio >= 99.95:
        return f"{digits(ratio)}×"
    return f"{ratio:.{2 if ratio < 9.995 else 1}f}×"


def clipped(text: str, most: int = 500) -> str:
    return text if len(text) <= most else text[:most].rpartition(" ")[0] + " …"


@contextmanager
def as_typed(names: Iterable[str]) -> Iterator[None]:
    """Within it, these names get no capital at the start of a sentence."""
    before = _TYPED.set(tuple(names))
    try:
        yield
    finally:
        _TYPED.reset(before)


def capital(text: str) -> str:
    """The text with a capital, unless it starts with a name such as fp64, wrf or all_reduce."""
    if any(re.match(rf"{re.escape(name)}(?![\w-])", text) for name in _TYPED.get()):
        return text
    is_word = re.match(r"(?=[a-z-]*[aeiouy])[a-z-]+\b", text)
    return text[:1].upper() + text[1:] if is_word else text


def uncapital(text: str) -> str:
    """The sentence without its capital, unless it starts with a name such as ECC or GPUs."""
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z]*\b", text) else text


def joined(*parts: str | None) -> str:
    """The parts that are not empty, with commas between them."""
    return ", ".join(filter(None, parts))


def with_detail(name: str, detail: str) -> str:
    return f"{name} ({detail})" if detail else name


def printable(text: str) -> str:
    """The text on one line, without terminal colours and control characters."""
    return re.sub(r"[^\S \u00a0]", " ", _UNPRINTABLE.sub("", text))
