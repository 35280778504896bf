"""A search's launches in the journal, and what they found."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from shakedown.config.benchmarks import Benchmark
from shakedown.measure.journal import Attempt
from shakedown.measure.records import LaunchRecord, brief_record
from shakedown.model import DISTURBING_FLAGS, Evidence, Search, SearchLaunch

_ROUND = "-search-"


def round_id(group: str, number: int) -> str:
    """The id of the group that a round launches. A pair may meet again, in another round."""
    return f"{group}{_ROUND}{number}"


def search_launch(
    search: Search, number: int, hosts: list[str], record: LaunchRecord, benchmark: Benchmark
) -> SearchLaunch:
    """The launch by its record, whose first case is the one whose speeds are compared."""
    if bad := [outcome for outcome in record.outcomes if outcome.status != "ok"]:
        return SearchLaunch(number, hosts, bad[0].reason or bad[0].status)
    first = record.outcomes[0]
    if search.metric not in first.samples or not set(first.flags).isdisjoint(DISTURBING_FLAGS):
        return SearchLaunch(number, hosts)
    value = statistics.median(first.samples[search.metric])
    is_time = benchmark.metrics[search.metric].better == "lower"
    return SearchLaunch(number, hosts, speed=1 / value if is_time and value else value)


def searches_of(
    attempt: Attempt, groups: Collection[str] | None
) -> Iterator[tuple[Search, list[Evidence]]]:
    """The searches for what spoilt these groups or any, each with the files of its launches."""
    records = sorted(attempt.job_records(), key=lambda record: record.turn)
    latest = {name: job for job in records for name in job.searches}
    for name, job in latest.items():
        if groups is not None and name not in groups:
            continue
        search, by_round = job.searches[name], defaultdict(list)
        for each in (each for each in job.assignments if each.group.startswith(name + _ROUND)):
            by_round[int(each.group.rpartition(_ROUND)[2])].append(each)
        benchmark = attempt.header.setup.benchmarks[search.benchmark]
        launches, files = [], list[Evidence]()
        for number, each in ((n, each) for n in sorted(by_round) for each in by_round[n]):
            if tries := attempt.run.files_by_repeat(each).get(1):
                record = brief_record(tries[-1][-1])
                launches.append(search_launch(search, number, each.hosts, record, benchmark))
                files += (file for own in tries for file in own)
        if launches:
            yield replace(search, launches=launches), files
