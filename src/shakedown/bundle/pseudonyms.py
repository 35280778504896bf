"""Gives each name one stand-in, and puts it in text, in our own JSON files and in code.

A host may be called `gpu` and a user `root`. Replacing such a word everywhere would wreck logs
and programs, so a name that Shakedown's own source uses is replaced only where it stands as a name.
"""

import functools
import os
import re
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import Any

from shakedown.bundle.addresses import Addresses
from shakedown.bundle.columns import kind_of_column
from shakedown.bundle.identities import KEYS, NODE_RANGE, PLACES, Identities, in_range
from shakedown.bundle.path_pseudonyms import Paths
from shakedown.config.catalogue import KNOWN_GOOD
from shakedown.config.study import study_names
from shakedown.core.paths import PROJECT
from shakedown.core.source import source_files
from shakedown.measure.withholding import is_marker
from shakedown.probe.slurm_nodes import without_reasons

_WORD = r"[^\W_]"
_CELL = re.compile(r'(?:^|(?<=[,;\t"]))([\w.-]+)(?=[,;\t"\r]|: |$)', re.MULTILINE)
_HOST_IN_PROSE = re.compile(
    r"(?:(?<=\bon )|(?<=\[)|(?<=\b(?:node|host)[ :=])|(?<=HOSTID=)|(?<=\b(?:src|dst)=)"
    r"|(?<=\bwithout )|(?<=\bsystem=)|\b(?=\w+, which w))(\w+)"
)
_NAMING_KEYS = {*KEYS, "system", "baseline", "src", "dst", "passed", "down"}
_NAMING_KEYS |= {"given", "probed_as", "retest", "avoided", "links", "on"}
_WHY_ABSENT = {"down", "aside"}  # mappings from nodes to reasons, as are the next to other things
_BY_NAME = {
    *_WHY_ABSENT,
    "gpu_links",
    "names",
    "systems",
    "switches",
    "fingerprints",
    "machines",
    "failed",
    "speeds",
    "flags",
    "logs",
}
_PATH_OPTIONS = ("study", "site", "outdir", "benchmarks")
_VERSIONS = re.compile(r"software|modules|kernel|vbios|.*version|.*driver")


class Pseudonyms:
    def __init__(self, found: Identities, terms: Collection[str], folders: Collection[str]) -> None:
        """`terms` are the results' own words, such as `gpu`. `folders` keep their names."""
        table, hidden = _table(found), found.names["hidden"]
        always = hidden | {secret for secret in found.names["secret"] if _is_telling(secret)}
        in_code = {name for name in table if name in always or not _is_ordinary(name)}
        # A program may have a variable n1, but a log's n1 is the node.
        in_text = in_code | {name for name in table if _is_numbered(name) and name not in terms}
        self._ordinary = {name: table[name] for name in table if name not in in_text}
        spellings = {
            spelling: table[name]
            for name in sorted(in_code)
            for spelling in (name.lower(), name.upper())
            if len(name) > 5 and not _is_ordinary(spelling)
        }
        self._table = spellings | table
        self._in_cells = {name.casefold(): table[name] for name in sorted(table, reverse=True)}
        self._hidden = {name.casefold(): table[name] for name in sorted(hidden)}
        self._in_code, self._in_text = (
            _pattern(names | spellings.keys(), hidden) for names in (in_code, in_text)
        )
        self._secrets = _pattern(always - hidden, ())
        self._hosts, self._terms = found.names["host"], terms
        self._paths, self._addresses = Paths(found.paths, folders), Addresses()
        self._value = functools.lru_cache(2**16)(self.text)

    @property
    def ordinary_words(self) -> list[str]:
        words = (name for name, stand_in in self._ordinary.items() if "secret" not in stand_in)
        return sorted(name for name in words if not name.isdigit())

    def name(self, name: str) -> str:
        """The pseudonym of a value that is a name and nothing else, or a list of them."""
        names = NODE_RANGE.sub(self._range, name).split(",")
        return ",".join(self._ordinary.get(each) or self.text(each) for each in names)

    def cell(self, _: str, cell: str) -> str:
        """The pseudonym of a cell in a column of names, where letter case makes no difference."""
        return self._in_cells.get(cell.casefold()) or self.name(cell)

    def text(self, text: str, *, versions: bool = False) -> str:
        text = self._secrets.sub(self._stand_in, text)  # first: one may hold a path or an address
        text = NODE_RANGE.sub(self._range, self._paths.replaced(text))
        text = self._replaced_names(text if versions else self._addresses.replaced(text))
        for _, place in PLACES if self._ordinary else []:
            text = place.sub(self._in_place, text)
        return _HOST_IN_PROSE.sub(self._host_in_place, text)

    def table(self, text: str) -> str:
        """An imported file with its names replaced. A host may also fill a cell or label a line."""
        return _CELL.sub(self._host_in_place, self.text(text))

    def code(self, text: str) -> str:
        return self._in_code.sub(self._stand_in, self._paths.replaced_in_code(text))

    def data(self, data: Any, key: str = "", parent: str = "") -> Any:
        if isinstance(data, dict):
            return {
                self._key(name, key): self.data(value, name, key) for name, value in data.items()
            }
        if isinstance(data, list):
            # A record in a list has fields for its keys, even under a key that may map names.
            are_records = key in _BY_NAME and all(isinstance(item, dict) for item in data)
            return [self.data(item, "" if are_records else key, parent) for item in data]
        is_setting = parent in ("labels", "params") and str(data).casefold() in self._in_cells
        if is_setting and (kind := kind_of_column(key)):
            return self.cell(kind, str(data))
        if not isinstance(data, str) or is_marker(data):
            return data
        if key in ("outage", "reason", "problem") or parent in _WHY_ABSENT:
            data = without_reasons(data)
        is_option = parent == "options" and key in _PATH_OPTIONS and data not in study_names()
        if is_option or (parent == "storage" and key in ("local", "shared")):  # as in $WORK/ours
            return self._replaced_names(self._paths.stand_in(data))
        is_name = key == "name" and parent in ("cluster", KNOWN_GOOD)
        if is_name or key in _NAMING_KEYS or parent == "again":
            return self.name(data)
        return self._value(data, versions=any(map(_VERSIONS.fullmatch, (key, parent))))

    def _key(self, name: str, parent: str) -> str:
        if parent in _BY_NAME:
            return self.name(name)
        return name if _is_ordinary(name) else self._replaced_names(self._addresses.replaced(name))

    def _replaced_names(self, text: str) -> str:
        return self._in_text.sub(self._stand_in, text)

    def _stand_in(self, found: re.Match[str]) -> str:
        return self._table.get(found[0]) or self._hidden.get(found[0].casefold(), "hidden")

    def _range(self, found: re.Match[str]) -> str:
        hosts = in_range(found)
        return ",".join(hosts) if hosts and self._hosts.issuperset(hosts) else found[0]

    def _in_place(self, found: re.Match[str]) -> str:
        begin, end = (position - found.start() for position in found.span(1))
        names = (self._ordinary.get(name, name) for name in re.split("([, ])", found[1]))
        stand_in = self._ordinary.get(found[1]) or "".join(names)
        return found[0][:begin] + stand_in + found[0][end:]

    def _host_in_place(self, found: re.Match[str]) -> str:
        is_host = found[1] in self._hosts and found[1] not in self._terms
        return self._in_place(found) if is_host else found[0]


def _table(found: Identities) -> dict[str, str]:
    """Each name's pseudonym, numbered so that nodes keep their order in tables and figures."""
    names = {kind: set(some) for kind, some in found.names.items()}
    qualified = {host for host in names.get("host", ()) if re.fullmatch(r"[^.]+\..*[A-Za-z]", host)}
    names["host"] = names.get("host", set()) - qualified | {h.partition(".")[0] for h in qualified}
    names["domain"] = {host.partition(".")[2] for host in qualified}
    names["queue"] = {name for name in names.get("queue", ()) if not _is_generic(name)}
    taken = {name for some in names.values() for name in some}
    table: dict[str, str] = {}
    for kind in sorted(names, key=lambda kind: (kind != "host", kind)):
        ordered = sorted(names[kind] - table.keys(), key=_in_natural_order)
        for number, name in enumerate(ordered, 1):
            table[name] = f"{kind}-{number:0{len(str(len(ordered)))}}"
            while table[name] in taken:
                table[name] += "x"
    for host in sorted(qualified):
        table[host] = ".".join(table[part] for part in host.split(".", 1))
    return table


def _in_natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _pattern(words: Iterable[str], hidden: Iterable[str]) -> re.Pattern[str]:
    """A pattern for whole `words`, also after a JSON escape, and for `hidden` text anywhere."""
    anywhere = _either({text.lower() for text in hidden})
    return re.compile(
        rf"(?i:{anywhere})|(?:(?<!{_WORD})|(?<=\\[nt]))(?:{_either(words)})(?!{_WORD})"
    )


def _either(names: Iterable[str]) -> str:
    """A pattern for any of them, longest first. As a tree, because a cluster has thousands."""
    names = sorted(names)
    if len(names) < 2:
        return re.escape(names[0]) if names else "(?!)"
    shared = os.path.commonprefix(names)
    rests = (name.removeprefix(shared) for name in reversed(names))
    branches = (_either(some) for _, some in groupby(rests, lambda rest: rest[:1]))
    return f"{re.escape(shared)}(?:{'|'.join(branches)})"


def _is_telling(secret: str) -> bool:
    return len(secret) >= 8 and secret not in _vocabulary()


def _is_generic(queue: str) -> bool:
    """Whether any site could have it. One such as a100-sxm4 is also part of a GPU's name."""
    words = re.findall(rf"{_WORD}+", queue)
    return all({word.lower(), word.upper()} & _vocabulary() for word in words)


def _is_numbered(name: str) -> bool:
    return not (name.isalpha() or name.isdigit())


def _is_ordinary(name: str) -> bool:
    if name.isdigit():
        return len(name.lstrip("0")) < 11  # it could be part of a figure
    return (name.isalpha() or len(name) < 5) and name in _vocabulary()


@functools.cache
def _vocabulary() -> frozenset[str]:
    """The words of our source, but for params/, where users keep their sites and studies."""
    files = (path for path in source_files() if not path.is_relative_to(PROJECT / "params"))
    texts = (path.read_text(errors="replace") for path in files if path.suffix != ".lock")
    return frozenset(word for text in texts for word in re.findall(rf"{_WORD}+", text))
