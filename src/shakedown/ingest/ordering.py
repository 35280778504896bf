"""Which of several files with one case is the latest, or that they must stay apart."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from shakedown.core.wording import listing
from shakedown.ingest.path_names import is_about_run, telling_words
from shakedown.ingest.pieces import Clock, Piece
from shakedown.ingest.stored import Stored

_AT_ONCE = timedelta(minutes=1)  # nodes that start together; files that are copied together
_TIME_ZONES = timedelta(hours=26)  # between the furthest two
_APART = "--each run, launch or node says that they are a history, repeats or nodes"
Date = tuple[str, Clock]


def order_runs(pieces: list[Piece], stored: Stored) -> Iterator[str]:
    """Marks or dates the files so that none supersedes another by chance, and says how."""
    cases = {piece: piece.cases() for piece in pieces if not piece.part.exported_run}
    if pieces and pieces[0].options.each is None:
        yield from _mark_folders(cases)
        yield from _mark_files(cases)
    else:
        runs = {
            one: own
            for one, own in cases.items()
            if one.options.each == "run" or not one.part.is_log
        }
        if unsure := [one for rivals in _rivals(runs) if not _is_history(rivals) for one in rivals]:
            yield f"{_named(unsure)} are ordered by modification times or by unlike clocks"
    yield from _order_after_stored(cases, stored)


def _rivals(cases: dict[Piece, set[int]]) -> list[tuple[Piece, ...]]:
    """The groups of files that have a case in common."""
    first: dict[int, Piece] = {}
    others = defaultdict(list)
    for piece, own in cases.items():
        for case in own:
            if first.setdefault(case, piece).source != piece.source:
                others[case].append(piece)
    return list(dict.fromkeys((first[case], *some) for case, some in others.items()))


def _mark_folders(cases: dict[Piece, set[int]]) -> Iterator[str]:
    """Keeps apart folders with the same case, which may be set-ups such as tcp and ib."""
    marks = {}
    for rivals in _rivals(cases):
        folders = [
            [name for name in one.source.names[:-1] if not is_about_run(name)] for one in rivals
        ]
        labels = _differences(folders)
        if len(set(labels)) > 1:
            for piece, label in zip(rivals, labels, strict=True):
                marks[piece.source.names[:-1]] = label or "."
    marked = [piece for piece in cases if piece.source.names[:-1] in marks]
    for piece in marked:
        piece.place.marks["folder"] = marks[piece.source.names[:-1]]
        cases[piece] = piece.cases()
    if marked:
        yield (
            f"the folders {listing(sorted(set(marks.values())), 4)} have the same cases, so the "
            f"parameter `folder` keeps them apart; {_APART}, and --path names what differs"
        )


def _mark_files(cases: dict[Piece, set[int]]) -> Iterator[str]:
    marked: dict[Piece, str] = {}
    for rivals in _rivals(cases):
        if not (_is_history(rivals) and _are_named_alike(rivals)):
            names = [one.source.names for one in rivals]
            for piece, label in zip(rivals, _differences(names), strict=True):
                marked[piece] = max(
                    marked.get(piece, ""), label or "/".join(piece.source.names[-3:]), key=len
                )
    for piece, label in marked.items():
        piece.place.marks["file"] = label
        cases[piece] = piece.cases()
    if marked:
        yield (
            f"{_named(marked)} have the same cases, and their names and dates do not show one "
            f"history, so the parameter `file` keeps them apart; {_APART}"
        )


def _order_after_stored(cases: dict[Piece, set[int]], stored: Stored) -> Iterator[str]:
    apart, unlike, by_import, by_time = [], [], [], []
    for piece in cases if stored.cases else []:
        cases[piece] = _as_its_namesake(piece, stored) or cases[piece]
        rows = [stored.cases[case] for case in cases[piece] if case in stored.cases]
        paths = set(map(stored.path_of, rows)) - {""}
        if _may_be_of_another_node(piece, paths):
            piece.place.marks["file"] = piece.place.path
            unlike.append(piece)
            continue
        runs = [stored.runs[name] for name in {row.run for row in rows}]
        dates = [(run.started, run.reading.get("clock", piece.clock)) for run in runs]
        unsure = [date for date in dates if not _are_ordered(date, (piece.started, piece.clock))]
        if not unsure:
            continue
        are_undated = {clock for _, clock in unsure} == {piece.clock} == {"file"}
        has_failure = piece.has_failed or all(row.status != "ok" for row in rows)
        if are_undated and all(
            abs(_time(one) - _time(piece.started)) >= _AT_ONCE for one, _ in unsure
        ):
            by_time.append(piece)
        elif are_undated or has_failure or piece.options.each:
            piece.started = max(piece.started, *(started for started, _ in unsure))
            piece.place.is_later = True
            by_import.append(piece)
        else:
            piece.place.marks["file"] = piece.source.names[-1]
            apart.append(piece)
    if unlike:
        yield (
            f"{_named(unlike)} and stored results have the same cases, and their names do not show "
            f"one history, so the parameter `file` keeps them apart; {_APART}"
        )
    if by_time:
        yield f"for want of dates, modification times order {_named(by_time)} and stored results"
    if by_import:
        yield (
            f"no dates on one clock order {_named(by_import)} and stored results, so this import "
            "counts as the later"
        )
    if apart:
        yield (
            f"no dates on one clock order {_named(apart)} and stored results, so the parameter "
            "`file` keeps them apart; exclude the one that is out of date"
        )


def _as_its_namesake(piece: Piece, stored: Stored) -> set[int]:
    """Its cases, marked as those of a stored file of its name that was kept apart, if any."""
    for mark in [] if piece.place.marks else [piece.place.path, piece.source.names[-1]]:
        piece.place.marks["file"] = mark
        if not (own := piece.cases()).isdisjoint(stored.cases):
            return own
        piece.place.marks.clear()
    return set()


def _may_be_of_another_node(piece: Piece, stored_paths: set[str]) -> bool:
    """Whether a log is named unlike the stored ones that have its cases."""
    if piece.options.each or not piece.part.is_log:
        return False
    return len({_name_of(piece, path) for path in (piece.place.path, *stored_paths)}) > 1


def _is_history(rivals: Iterable[Piece]) -> bool:
    dates = sorted((piece.started, piece.clock) for piece in rivals)
    return all(_are_ordered(*pair) for pair in pairwise(dates))


def _are_named_alike(rivals: Iterable[Piece]) -> bool:
    """Whether their paths differ only as runs do, and not as nodes or devices may."""
    paths = {one: "/".join(one.source.names[one.source.root + 1 :]) for one in rivals}
    return len({_name_of(piece, path) for piece, path in paths.items()}) == 1


def _name_of(piece: Piece, path: str) -> frozenset[str]:
    return telling_words(path, [host for one in piece.kinds for host in piece.hosts_of(one)])


def _are_ordered(one: Date, other: Date) -> bool:
    """Whether the dates show which run is the later. A file may be written long after its run."""
    earlier, later = sorted([one, other], key=lambda date: _time(date[0]))
    margin = _AT_ONCE if earlier[1] == later[1] else _TIME_ZONES
    return later[1] != "file" and _time(later[0]) - _time(earlier[0]) >= margin


def _time(started: str) -> datetime:
    date = datetime.fromisoformat(started)
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _differences(paths: Iterable[Iterable[str]]) -> list[str]:
    """Each path without the names that all have."""
    parts = list(map(list, paths))
    shared = set.intersection(*map(set, parts))
    return ["/".join(name for name in path if name not in shared) for path in parts]


def _named(pieces: Iterable[Piece]) -> str:
    names = list(dict.fromkeys(piece.place.path for piece in pieces))
    return listing(names, 3)
