"""fio's normal and JSON output. A case is one direction of a job, with all its clones."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from shakedown.model import Scalar
from shakedown.parsers.json_reports import json_number, json_reports
from shakedown.parsers.launches import each_launch
from shakedown.parsers.outcome import Measurement, Outcome, Problem, measurement
from shakedown.parsers.text import cut_off, damaged, error_in, has, sections, word

_JSON = r'\{\s?"fio version" ?:'
_BANNER = r"^fio[- ](\d[\w.-]*)\n"
_SETTINGS = (
    r"^(?:<\S+> )?(.{1,200}): \(g=(\d+)\): rw=(\w+), bs=(.*), ioengine=(\S+), iodepth= ?(\d+)"
)
_REPORT = r"^(.{1,200}): \(groupid=(\d{1,9}), jobs=(\d{1,9})\): err= ?(\d{1,9})(?: \((.*)\))?:"
_DIRECTIONS = ("read", "write", "trim", "mixed")
_DIRECTION = rf"^({'|'.join(_DIRECTIONS)}) ?: (?:IOPS|io)=.*"
_END = r"^Run status group 0|^All clients: "
_FAILURE = r"^fio: (?:io_u error|pid=\d+, err|failed|engine|looks like)|^verify: |: verify failed"
_STOPPED = r"^fio: terminating on signal"
_NUMBER = r"(\d{1,20}(?:\.\d+)?)"
_WRONG_DATA = 84  # EILSEQ
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_MICROSECONDS = {"n": 1e-3, "u": 1, "m": 1e3}
_Options = dict[str, str]


@dataclass(frozen=True)
class _Rates:
    bandwidth: float  # B/s
    iops: float
    runtime: float
    latency: float | None  # us
    tail: float | None  # the 99th percentile of the completion latency, in us


@dataclass(frozen=True)
class _Job:
    name: str
    group: str
    options: _Options
    clones: int = 1
    rates: dict[str, _Rates] = field(default_factory=dict)  # by direction
    problem: Problem | None = None
    host: str | None = None


def recognises(text: str) -> bool:
    return ('"fio version"' in text and has(_JSON, text)) or (
        ("(groupid=" in text or "): rw=" in text) and has(f"{_REPORT}|{_SETTINGS}", text)
    )


def parse(text: str) -> Outcome:
    found = []
    if has(_JSON, text):
        # fio prints its errors before the report.
        parts = sections(_JSON, text)
        befores = iter([text[: len(text) - sum(map(len, parts))], *parts])
        for own in json_reports(_JSON, text, lambda report: _from_json(report, next(befores))):
            found += own
    if has(f"{_REPORT}|{_SETTINGS}", text):
        found += each_launch(_BANNER, _END, text, _from_text)
    return Outcome(found)


def _from_text(text: str, before: str) -> list[Measurement]:
    if has(_JSON, text):  # --output-format=normal,json says everything twice
        return []
    version = word(_BANNER, text)
    options = {
        (name, group): {"rw": rw, "bs": sizes, "ioengine": engine, "iodepth": depth}
        for name, group, rw, sizes, engine, depth in re.findall(
            _SETTINGS, before if version else text, re.M
        )
    }
    problem = error_in(_STOPPED, text)
    if not has(_END, text):
        problem = problem or error_in(_FAILURE, text) or cut_off("'Run status group'", text)
    jobs = []
    for report in sections(_REPORT, text):
        if title := re.match(_REPORT, report):
            name, group, clones, code, message = title.groups()
            parts = (part for part in sections(_DIRECTION, report) if re.match(_DIRECTION, part))
            read = {part.split()[0].rstrip(":"): _text_rates(part) for part in parts}
            rates = {direction: own for direction, own in read.items() if own}
            failure = _failure(int(code), message)
            if len(rates) < len(read):
                failure = failure or damaged(f"a rate of the job {name}", report)
            jobs.append(
                _Job(name, group, options.get((name, group), {}), int(clones), rates, failure)
            )
    jobs = jobs or [_Job(*key, own) for key, own in options.items()] or [_Job("", "", {})]
    disk = word(r"^Disk stats.*\n(\S+): ios=", text)
    return _cases(jobs, problem, version, disk)


def _text_rates(text: str) -> _Rates | None:
    line = text.partition("\n")[0]
    # Version 2 writes KB for 1024 bytes. Later ones print both kinds of unit.
    bandwidth = re.search(rf"[=(]{_NUMBER}([KMGT])iB/s", line) or re.search(
        rf"(?:bw|BW)={_NUMBER} ?([KMGT]?)B/s", line
    )
    iops = re.search(rf"(?i)iops={_NUMBER} ?([km]?) ?,", line)
    runtime = word(rf"[/=] ?{_NUMBER}msec", line)
    if not (bandwidth and iops and runtime):
        return None
    latency = re.search(rf"\nlat \(([num])sec\): .* avg= ?{_NUMBER},", text)
    tail = re.search(rf"lat percentiles \(([num])sec\):(?:\n\|.*)*? 99\.00th=\[ ?{_NUMBER}\]", text)
    return _Rates(
        float(bandwidth[1]) * 1024 ** _POWERS[bandwidth[2].lower()],
        float(iops[1]) * 1000 ** _POWERS[iops[2].lower()],
        float(runtime),
        *(time and float(time[2]) * _MICROSECONDS[time[1]] for time in (latency, tail)),
    )


def _from_json(report: Any, before: str) -> list[Measurement]:
    jobs = []
    for job in report.get("jobs") or report["client_stats"]:
        options = report.get("global options", {}) | job.get("job options", {})
        options = {name: str(value) for name, value in options.items()}
        if "job options" in job:  # old versions list none, so their defaults say nothing
            options = {"rw": "read", "bs": "4k", "ioengine": "psync", "iodepth": "1"} | options
        rates = {name: _json_rates(job[name]) for name in _DIRECTIONS if name in job}
        rates = {name: own for name, own in rates.items() if own.runtime}
        quoted = error_in(_FAILURE, before) if job["error"] else None
        failure = _failure(job["error"], quoted.reason if quoted else None)
        host = str(job["hostname"]) if "hostname" in job else None
        jobs.append(
            _Job(str(job["jobname"]), str(job["groupid"]), options, 0, rates, failure, host)
        )
    disks = [str(disk["name"]) for disk in report.get("disk_util", [])]
    version = str(report["fio version"]).removeprefix("fio-")
    return _cases(jobs, error_in(_STOPPED, before), version, disks[0] if disks else None)


def _json_rates(own: Any) -> _Rates:
    suffix, factor = ("_ns", 1e-3) if "lat_ns" in own else ("", 1)
    latency = json_number(own.get(f"lat{suffix}", {}).get("mean"))
    tail = json_number(own.get(f"clat{suffix}", {}).get("percentile", {}).get("99.000000"))
    return _Rates(
        json_number(own.get("bw_bytes")) or 1024 * (json_number(own["bw"]) or 0),
        json_number(own["iops"]) or 0,
        json_number(own["runtime"]) or 0,
        latency and latency * factor,
        tail and tail * factor,
    )


def _failure(code: int, message: str | None) -> Problem | None:
    if code == _WRONG_DATA:
        return Problem("invalid", "its own check failed: it read other data than it wrote")
    return Problem("failed", (message or f"error {code}")[:300]) if code else None


def _cases(
    jobs: list[_Job], problem: Problem | None, version: str | None, disk: str | None
) -> list[Measurement]:
    by_name = defaultdict(list)
    for job in jobs:
        if job.name != "All clients":
            by_name[job.name, job.group, job.host].append(job)
    found = []
    for (name, _, host), clones in by_name.items():
        options = clones[0].options
        threads = sum(job.clones for job in clones) or max(len(clones), _count(options, "numjobs"))
        own = next((job.problem for job in clones if job.problem), problem)
        shared = {"job": name or None, "threads": threads if clones[0].rates else None}
        shared["disk"] = disk if len(by_name) == 1 else None
        runtime = max((rates.runtime for job in clones for rates in job.rates.values()), default=0)
        for params, values in _directions(clones):
            one = measurement(
                "storage", "fio", shared | params, values, own, version=version, excerpt=not version
            )
            found.append(replace(one, host=host, seconds=runtime / 1000 or None))
    return found


def _directions(
    clones: list[_Job],
) -> Iterator[tuple[dict[str, Scalar | None], dict[str, tuple[float | None, str]]]]:
    """Each direction's parameters and values. As in fio's own totals, the slowest clone ends it."""
    options = clones[0].options
    directions = dict.fromkeys(name for job in clones for name in job.rates)
    if not directions:
        yield _params(options, None), {"bandwidth": (None, "B/s")}
    for direction in directions:
        own = [job.rates[direction] for job in clones if direction in job.rates]
        longest = max(one.runtime for one in own) or 1
        operations = [one.iops * (one.runtime / longest) for one in own]
        waited = sum(n * (one.latency or 0) for n, one in zip(operations, own, strict=True))
        values = {
            "bandwidth": (sum(one.bandwidth * (one.runtime / longest) for one in own), "B/s"),
            "iops": (sum(operations), "operations/s"),
            "latency": (waited / sum(operations) if any(operations) else None, "us"),
            "latency_p99": (own[0].tail if len(own) == 1 else None, "us"),
        }
        if _creates_files(options):
            yield _params(options, direction) | {"operation": "create"}, {"rate": values["iops"]}
        else:
            yield _params(options, direction), values


def _creates_files(options: _Options) -> bool:
    """Whether each of its operations makes a file: an empty one, or one of a single block."""
    is_one_block = "filesize" in options and options["filesize"] == options.get("bs")
    makes_on_open = options.get("create_on_open") == "1" and options.get("rw") == "write"
    return options.get("ioengine") == "filecreate" or (is_one_block and makes_on_open)


def _params(options: _Options, direction: str | None) -> dict[str, Scalar | None]:
    pattern = options.get("readwrite", options.get("rw", "")).partition(":")[0]
    sizes = re.split("[,/]", options.get("blocksize", options.get("bs", "")))
    size = re.sub(r"\(.\)| ", "", sizes[-1 if len(sizes) == 1 else int(direction == "write")])
    fixed = re.fullmatch(rf"({_NUMBER}([kmg]?)i?b?)(?:-\1)?", size.lower())
    is_mixed = pattern.endswith(("rw", "readwrite"))
    return {
        "operation": direction and (f"rand{direction}" if "rand" in pattern else direction),
        "mix": pattern if is_mixed else None,
        "block": round(float(fixed[2]) * 1024 ** _POWERS[fixed[3]]) if fixed else size or None,
        "api": options.get("ioengine"),
        "depth": _count(options, "iodepth") or None,
        "direct": "on" if options.get("direct") in ("1", "") else None,
    }


def _count(options: _Options, name: str) -> int:
    return int(json_number(options.get(name)) or 0)
