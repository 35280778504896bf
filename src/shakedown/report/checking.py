"""Checks a study's report options before there is a report, and without importing the analysis."""

import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from shakedown.config.benchmarks import load_benchmarks
from shakedown.config.report_options import ReportOptions
from shakedown.config.variants import built_in_variants
from shakedown.core.errors import InputError, suggest
from shakedown.model import SHARED_METRICS
from shakedown.report.placeholders import misspellings, placeholders_in
from shakedown.report.sections import check_sections

_PACKAGE = Path(__file__).parents[1]


def check_options(
    options: ReportOptions,
    source: object,
    metrics: dict[str, set[str]],
    folders: Iterable[Path] = (),
) -> None:
    """Refuse what is misspelt. `metrics` are by benchmark, of those measured or about to be."""
    check_sections(options, source, metrics, folders)
    kinds = answer_kinds()
    if options.answer and options.answer not in kinds:
        hint = suggest(options.answer, kinds)
        raise InputError(f"{source}: report.answer: there is no '{options.answer}'; {hint}")
    quoted = placeholders_in(options)
    if not (quoted or options.hide or options.headline):
        return
    known = {name: {*one.info.metrics} for name, one in load_benchmarks(folders).items()}
    known = {
        name.lower(): {*known.get(name, ()), *metrics.get(name, ()), *SHARED_METRICS}
        for name in {*known, *metrics}
    }
    slips = [(where, slip) for where, one in quoted for slip in misspellings(one, known)]
    slips += _misspelt_sections(options, known)
    for where, slip in slips:
        raise InputError(f"{source}: report.{where}: {slip}")


def answer_kinds() -> list[str]:
    modules = sorted((_PACKAGE / "answers").glob("*.py"))
    return [path.stem for path in modules if re.search(r"^KIND\b", path.read_text("utf-8"), re.M)]


def _misspelt_sections(
    options: ReportOptions, benchmarks: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """The body's names depend on the results, but are made of words that our code has."""
    folders = ("arguments", "topics", "report", "analysis")
    code = (path.read_text("utf-8") for name in folders for path in (_PACKAGE / name).glob("*.py"))
    own = {word for name in [*benchmarks, *built_in_variants()] for word in _words(name)}
    words = own | {word for text in code for word in _words(text)}
    for key, name in [("headline", options.headline or ""), *(("hide", n) for n in options.hide)]:
        for word in _words(name):
            near = (difflib.get_close_matches(word, some, cutoff=0.8) for some in (own, words))
            if word not in words and (found := next(filter(None, near), None)):
                meant = name.lower().replace(word, found[0])
                yield key, f"there is no section or figure '{name}'; did you mean '{meant}'?"


def _words(text: str) -> list[str]:
    return re.findall(r"(?<![^\W_])[a-z]{3,}(?![^\W_])", text.lower())
