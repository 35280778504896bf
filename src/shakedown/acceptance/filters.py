"""Which results a criterion is about."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from shakedown.analysis.dimensions import in_order, node_of, nodes_used
from shakedown.config.quantities import parse_bytes, parse_count
from shakedown.core.decoding import normal_key
from shakedown.core.errors import InputError
from shakedown.core.hostlists import expanded
from shakedown.model import UNEXPANDED, Scalar
from shakedown.model.dataset import Result
from shakedown.parsers.tables.results import parameter

_BOUNDS: dict[str, Callable[[float, float], bool]] = {
    **dict.fromkeys([">=", "≥"], operator.ge),
    **dict.fromkeys(["<=", "≤"], operator.le),
    ">": operator.gt,
    "<": operator.lt,
}
_BOUNDED = re.compile(f"({'|'.join(_BOUNDS)})(.+)")
_BYTE_COUNT = re.compile(r"(?i)[\d.,]+ ?([kmgt]i?b?|b)")
_SWITCH = {"yes": "on", "true": "on", "no": "off", "false": "off"}
_LEFT_OUT: dict[str, Scalar] = {"variant": "default", "size": "standard", "nodes": 1}
_key = lru_cache(maxsize=1024)(normal_key)
_HOST = ("host", "node")
_HOST_LIST = re.compile(r"[^*?]*(,|\[[^]]*(\d\d-|-\d\d))[^*?]*")  # n[1-4] is a pattern as well
_BETWEEN_CHOICES = re.compile(r"(?:\||, | or )(?![^(\[]*[)\]])")


@dataclass(frozen=True)
class Choice:
    written: str
    value: Scalar
    bound: Callable[[float, float], bool] | None = None
    hosts: frozenset[str] = frozenset()  # of a list such as gpu[01-32]

    def allows(self, value: Scalar) -> bool:
        if self.bound:
            return not isinstance(value, str) and self.bound(value, float(self.value))
        return value == self.value or _word(value) == _word(self.written)

    def allows_node(self, node: str) -> bool:
        if self.hosts:
            return not self.hosts.isdisjoint(_names(node))
        return self.written == "each" or fnmatchcase(node.lower(), self.written.lower())


@dataclass(frozen=True)
class Filter:
    name: str
    choices: list[Choice]

    def __str__(self) -> str:
        words = (
            choice.written if choice.bound else f"= {choice.written}" for choice in self.choices
        )
        return f"{self.name} {' or '.join(words)}".replace(" or = ", " or ")

    @property
    def is_each(self) -> bool:
        return any(choice.written == "each" for choice in self.choices)

    @property
    def is_whole_machine(self) -> bool:
        return self.name == "nodes" and [one.written.lower() for one in self.choices] == ["all"]

    @property
    def names_nodes(self) -> bool:
        return self.name in _HOST

    def allows(self, row: Result) -> bool:
        return any(self.chooses(choice, row) for choice in self.choices)

    def chooses(self, choice: Choice, row: Result) -> bool:
        if self.names_nodes:
            # A case that was never planned is missing on every node.
            unplanned = row.status != "ok" and node_of(row) is None
            return unplanned or any(map(choice.allows_node, nodes_used(row)))
        if self.is_whole_machine:  # which takes the other results to tell
            return True
        if (self.name, choice.written) == ("nodes", "each"):
            return len(nodes_used(row)) < 2 and row.settings.get("nodes", 1) == 1
        values = values_of(row, self.name)
        if not values:
            return choice.written.lower() == "none"
        if choice.written == "each" or (row.status == "skipped" and values[0] in UNEXPANDED):
            return True
        return any(map(choice.allows, values))


def filter_of(name: str, written: list[float | str]) -> Filter:
    name = normal_key(name)
    texts = [
        part.strip()
        for one in written
        for part in (_BETWEEN_CHOICES.split(one) if isinstance(one, str) else [f"{one:.15g}"])
        if part.strip()
    ]
    if not texts:
        raise InputError(f"the filter '{name}' has no value")
    return Filter(name, [_choice(name, text) for text in texts])


def wants_node(filters: list[Filter], node: str) -> bool:
    named = (condition for condition in filters if condition.names_nodes)
    return all(any(choice.allows_node(node) for choice in each.choices) for each in named)


def listed_nodes(filters: list[Filter], without: Iterable[str]) -> set[str]:
    """The nodes that the filters name one by one, other than these."""
    choices = [choice for each in filters if each.names_nodes for choice in each.choices]
    plain = {c.written.lower() for c in choices if re.fullmatch(r"(?!each$)[\w.-]+", c.written)}
    return plain.union(*(choice.hosts for choice in choices)).difference(*map(_names, without))


def _names(node: str) -> tuple[str, str]:
    return node.lower(), node.lower().partition(".")[0]


def names_of(row: Result) -> set[str]:
    """All that a filter can name."""
    return {_key(name) for own in _sources(row) for name, value in own.items() if value is not None}


def _sources(row: Result) -> tuple[Mapping[str, Scalar | None], ...]:
    """A parameter counts both as it was asked for and as it came out."""
    own = {"system": row.system, "program": row.program, "host": row.host, "gpu_uuid": row.gpu_uuid}
    return row.params, row.resolved, row.labels, own, {"system": row.configuration}


def values_of(row: Result, name: str) -> list[Scalar]:
    sources = _sources(row)
    found = [v for own in sources for key, v in own.items() if _key(key) == name and v is not None]
    if found:
        return found
    # Our cases leave out what is usual. Another program's log may just not say how many nodes.
    if name in _LEFT_OUT and (name != "nodes" or row.program == "shakedown"):
        return [_LEFT_OUT[name]]
    return [1] if name == "gpus" and "gpu" in row.params else []


def values_among(rows: list[Result], name: str) -> list[Scalar]:
    return sorted({value for row in rows for value in values_of(row, name)}, key=in_order)


def _choice(name: str, text: str) -> Choice:
    if text.lower() == "each":
        return Choice("each", "each")
    if name in _HOST and _HOST_LIST.fullmatch(text):
        return Choice(text, text, hosts=frozenset(expanded(text.lower())))
    if bounded := _BOUNDED.fullmatch(text):
        value = _value(name, bounded[2].strip())
        if isinstance(value, str):
            raise InputError(f"the filter '{name}' needs a number after {bounded[1]}")
        return Choice(f"{bounded[1]} {bounded[2].strip()}", value, _BOUNDS[bounded[1]])
    return Choice(text, _value(name, text))


def _value(name: str, text: str) -> Scalar:
    """As a table writes it, or as a study does."""
    value = parameter(name, text)
    is_byte_count = bool(_BYTE_COUNT.fullmatch(text))
    if isinstance(value, str) and (is_byte_count or "^" in text):
        with suppress(ValueError, InputError):
            return parse_bytes(text) if is_byte_count else parse_count(text)
    return value


def _word(value: Scalar) -> str:
    word = str(value).casefold()
    return _SWITCH.get(word, word)
