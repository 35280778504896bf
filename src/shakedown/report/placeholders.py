"""The places in authors' text that quote a result, such as {{value stream triad device=gpu}}.

This is no template language: a placeholder only names results, and other braces are text.
"""

import difflib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from shakedown.config.report_options import ReportOptions

KINDS = ("value", "share", "ratio", "speedup", "verdict")
PICKS = ("lowest", "median", "highest")  # of like GPUs, nodes or links
_CODE_OR_PLACEHOLDER = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|\{\{([^{}]{1,500})\}\}", re.S)
_SETTING = re.compile(r"[\s,]+([\w-]+) ?(?:=|(?=[<>≤≥]))")

Settings = list[tuple[str, str]]


@dataclass(frozen=True)
class Placeholder:
    kind: str
    pick: str | None
    names: list[str]  # the benchmark, and perhaps the metric
    settings: Settings
    against: Settings | None  # what follows `vs`, and replaces the settings of those names


def parsed(inside: str) -> Placeholder | None:
    """None if it is not meant as a placeholder. A misspelt kind stays as it is written."""
    first, *sides = re.split(r" vs\.?(?= |$)", " ".join(inside.split()))
    head, *settings = _SETTING.split(first)
    kind, *names = head.split() or [""]
    if not difflib.get_close_matches(kind.lower(), KINDS, cutoff=0.75):
        return None
    pick = names.pop(0) if names[1:] and names[0] in PICKS else None
    stray, *against = _SETTING.split(" vs".join(sides))
    if stray or len(sides) > 1:
        against = []
    return Placeholder(
        kind.lower(), pick, names, _paired(settings), _paired(against) if sides else None
    )


def filled(text: str, fill: Callable[[str, Placeholder], str]) -> str:
    """The text with each placeholder outside code replaced. `fill` also gets it as typed."""

    def replacement(found: re.Match[str]) -> str:
        placeholder = parsed(found[2]) if found[2] else None
        return fill(found[0], placeholder) if placeholder else found[0]

    return _CODE_OR_PLACEHOLDER.sub(replacement, text)


def with_texts(options: ReportOptions, change: Callable[[str, str], str]) -> ReportOptions:
    """The options with each text that may quote results changed. `change` also gets its key."""
    return replace(
        options,
        title=options.title and change("title", options.title),
        text={name: change(f"text.{name}", text) for name, text in options.text.items()},
        titles={name: change(f"titles.{name}", text) for name, text in options.titles.items()},
        photographs=[
            replace(photo, caption=change("photographs", photo.caption))
            for photo in options.photographs
        ],
    )


def placeholders_in(options: ReportOptions) -> list[tuple[str, Placeholder]]:
    """Each placeholder, with its key and its spelling for a message."""
    found = []

    def note(key: str, text: str) -> str:
        def note_one(typed: str, placeholder: Placeholder) -> str:
            found.append((f"{key}: {typed}", placeholder))
            return typed

        return filled(text, note_one)

    with_texts(options, note)
    return found


def misspellings(one: Placeholder, metrics: Mapping[str, Collection[str]]) -> Iterator[str]:
    """What is surely a slip, given each benchmark's metrics. The rest may be ordinary text."""
    benchmark, metric, *_ = [*(name.lower() for name in one.names), "", ""]
    words: list[tuple[str, Collection[str]]] = [(benchmark, metrics.keys())]
    if benchmark in metrics:
        words = [(one.kind, KINDS), (metric, metrics[benchmark])]
    for word, valid in words if one.kind != "verdict" else ():
        if word not in valid and (near := difflib.get_close_matches(word, valid, cutoff=0.75)):
            yield f"there is no '{word}'; did you mean '{near[0]}'?"


def _paired(parts: list[str]) -> Settings:
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [(name, value.strip(" ,\"'“”‘’")) for name, value in pairs]
