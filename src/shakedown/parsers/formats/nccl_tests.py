"""NVIDIA's nccl-tests, and AMD's port of them. The figures are the out-of-place ones."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from shakedown.parsers.outcome import Measurement, Outcome, Problem, measurement
from shakedown.parsers.text import (
    NUMBER,
    as_number,
    cut_off,
    has,
    number,
    sections,
    with_whole_ending,
    word,
    wrong_answer,
)

_START = r"^(?:# ?)?nThread \d+ nGpus \d+"
_HEADER = r"^# size count type .*busbw.*"
_RANK = re.compile(r"^# Rank (\d+) (?:Group \d+ )?Pid (\d+) on (\S+) device (\d+) \[(\S+)\]", re.M)
_ROW = re.compile(
    r"^(\d{1,18}) \d+ ([a-z]\w+) (?:([a-z]+) )?(?:(-?\d+) )?(\S+) (\d+\.\d+) (\d+\.\d+) (\S+)"
    r" \S+ \d+\.\d+ \d+\.\d+ (\S+)",
    re.M,
)
_NAMED = re.compile(
    r"\b(all_reduce|all_gather|reduce_scatter|broadcast|reduce|alltoallv?|sendrecv|gather|scatter"
    r"|hypercube)_perf"
)


@dataclass(frozen=True)
class _Row:
    size: int
    kind: str
    reduction: str
    root: str
    microseconds: float | None
    algbw: float
    busbw: float
    wrong: tuple[str, str]  # out of place, in place


def recognises(text: str) -> bool:
    return ("nThread" in text or "busbw" in text) and has(f"{_START}|{_HEADER}", text)


def parse(text: str) -> Outcome:
    text = with_whole_ending(text, r"Avg bus bandwidth : (?:[1-9][\d.]{6}|0\.0*[1-9]\d{5})")
    launches = sections(_START if has(_START, text) else _HEADER, text)
    before = text[: text.index(launches[0])]
    found = []
    for launch in launches:
        found += _launch(launch, before)
        before = re.split(r"Avg bus bandwidth.*|test concluded.*", launch)[-1]
    unnamed = any(result.params["operation"] == "unknown" for result in found)
    note = "the log does not name its collective; give it with --params operation=NAME"
    return Outcome(found, notes=[note] * unnamed)


def _launch(text: str, before: str) -> list[Measurement]:
    rows = [
        _Row(int(size), kind, op, root, as_number(time), float(algbw), float(busbw), (out, inside))
        for size, kind, op, root, time, algbw, busbw, out, inside in _ROW.findall(text)
    ]
    ranks = list({rank[0]: rank for rank in _RANK.findall(text)}.values())
    problem = _verdict(text, rows)
    flags = ["shared-device"] * _share_a_gpu(ranks) + ["unverified"] * has("validation: 0", text)
    if any(int(rank[0][:18]) >= len(ranks) for rank in ranks):  # some of their lines are lost
        ranks = []
    shared = {
        "device": "gpu",
        "operation": _named(before) or _inferred(rows, len(ranks)),
        "nodes": len({host for _, _, host, _, _ in ranks}) or None,
        "ranks": len(ranks) or None,
        "gpus": None if "shared-device" in flags else len(ranks) or None,
    }
    program = "rccl-tests" if "rccl-tests" in text + before else "nccl-tests"
    version = word(r"nccl-tests version (\S+)", before)
    reductions, roots = {row.reduction for row in rows}, {row.root for row in rows}
    # Sizes below one element are all run as zero bytes.
    distinct = {(row.size, row.kind, row.reduction, row.root): row for row in rows if row.size}
    points = [
        (
            {"bytes": row.size, "type": row.kind if row.kind != "float" else None}
            | {"reduction": row.reduction if len(reductions) > 1 else None}
            | {"root": row.root if len(roots) > 1 else None},
            {"busbw": (row.busbw, "GB/s"), "algbw": (row.algbw, "GB/s")}
            | {"latency": (row.microseconds, "us")},
        )
        for row in distinct.values()
    ]
    average = number(rf"Avg bus bandwidth : {NUMBER}", text)
    if average or not points:
        sizes = f"{rows[0].size} to {rows[-1].size}" if rows else None
        points.append(({"sizes": sizes}, {"average_busbw": (average, "GB/s")}))
    return [
        measurement(
            "nccl", program, {**shared, **own}, figures, problem, flags=flags, version=version
        )
        for own, figures in points
    ]


def _verdict(text: str, rows: list[_Row]) -> Problem | None:
    if wrong := wrong_answer(r"Out of bounds values : \d+ FAILED", text):
        return wrong
    if "#wrong" in text and any(as_number(cell) for row in rows for cell in row.wrong):
        return Problem("invalid", "its own check failed: some values were wrong")
    if not (rows and has(r"Out of bounds values : 0 OK", text)):
        return cut_off("the closing verdict", text)
    return None


def _share_a_gpu(ranks: list[tuple[str, ...]]) -> bool:
    """A bare bus number of 0 or 1 proves nothing: such GPUs differ in their PCI domain."""
    places = Counter(
        (host, bus) if ":" in bus else (host, bus, device, pid if bus in ("0x00", "0x01") else "")
        for _, pid, host, device, bus in ranks
    )
    return any(sharers > 1 for sharers in places.values())


def _named(before: str) -> str | None:
    """The last line before the run that names one test, such as the echoed command."""
    for line in reversed(before.splitlines()):
        if len(names := set(_NAMED.findall(line))) == 1:
            return str(names.pop())
    return None


def _inferred(rows: list[_Row], ranks: int) -> str:
    """From the ratio of bus to algorithm bandwidth, where only one collective fits."""
    row = max(rows, key=lambda row: row.algbw, default=None)
    if not row or row.algbw < 0.5 or ranks < 2:
        return "unknown"
    reduces, rooted = row.reduction not in ("", "none"), row.root not in ("", "-1")
    in_place_checked = row.wrong[0] != "N/A" and row.wrong[1] != "N/A"
    in_place_unchecked = row.wrong[0] != "N/A" and row.wrong[1] == "N/A"
    part = (ranks - 1) / ranks
    candidates = [
        ("all_reduce", 2 * part, reduces and not rooted and not in_place_unchecked),
        ("sendrecv", 1, not rooted and not in_place_checked),
        ("reduce_scatter", part, reduces and not rooted),
        ("all_gather", part, not reduces and not rooted and not in_place_unchecked),
        ("alltoall", part, not reduces and not rooted and not in_place_checked),
        ("reduce", 1, reduces and rooted),
        ("broadcast", 1, not reduces and rooted),
    ]
    fitting = [
        name
        for name, factor, possible in candidates
        if possible and math.isclose(row.busbw, row.algbw * factor, abs_tol=0.016)
    ]
    return fitting[0] if len(fitting) == 1 else "unknown"
