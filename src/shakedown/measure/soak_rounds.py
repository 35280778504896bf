"""The soak's rounds on the nodes of one job. A failure is recorded, and the round goes on."""

import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import cycle, islice

from shakedown.core.files import digest_of
from shakedown.core.messages import say
from shakedown.core.wording import clipped, duration, listing
from shakedown.measure.assignments import assign, definition_of
from shakedown.measure.launch import Launched, Launcher
from shakedown.measure.records import LaunchRecord
from shakedown.measure.soak_log import NO_NODE, SoakJob, SoakLaunch, Tally, commit
from shakedown.model import DISTURBING_FLAGS, THROTTLING_FLAGS, Search, SearchLaunch
from shakedown.plan.durations import default_time_limit, lasting
from shakedown.plan.jobs import steps_a_place
from shakedown.plan.resizing import resized
from shakedown.plan.types import Group, Layout, Soak, describe
from shakedown.search.conclusion import conclusion_of
from shakedown.search.evidence import Evidence
from shakedown.search.rounds import Round, searched

# Any rank may be the first to abort or to be killed, but only its own node makes it crash.
_OWN_CRASH = re.compile(r"it crashed with SIG(?:SEGV|BUS|ILL|FPE) \(rank \d+ on (\S+)\)")
_TRIES = 3  # in a job, of a program that has never passed; and rounds in which nothing passes
_REST_ROUNDS = 6  # after two hangs in a row, since each holds up all the other nodes
_PROBE_SECONDS = 1
_MOST_LOGS = 50  # of a job's failures
_LOG_CHARACTERS = 100_000


class Rounds:
    """`names` are the cluster's for the launcher's nodes."""

    def __init__(self, launcher: Launcher, job: str, names: list[str], tally: Tally) -> None:
        assert launcher.attempt.plan.soak
        self.soak: Soak = launcher.attempt.plan.soak
        self._launcher, self._attempt, self.tally = launcher, launcher.attempt, tally
        self._job, self.names = job, names
        self.down: list[str] = []  # the nodes outside the job that are out of service
        self._refused = self._refusals()
        self._failed: set[int] = set()  # by themselves, in this round
        self._hangs, self._resting = Counter[tuple[str, int]](), Counter[int]()
        self._tries, self._logged = Counter[str](), set[tuple[str, str]]()
        self._excused = set[int]()
        self._launches = self.steps = 0

    @property
    def is_full(self) -> bool:
        return self.tally.seconds >= self.soak.seconds

    def begin(self, down: dict[str, str], aside: dict[str, str]) -> None:
        """Put the job on record, with the reasons for which it lacks nodes."""
        attempt, groups, known = self._attempt, self.soak.groups, self.tally.seen
        mix = digest_of(sorted(map(self._identity, groups)))
        machines = dict(zip(self.names, self._launcher.machines, strict=True))
        prints = {name: digest_of([mix, each.fingerprint()]) for name, each in machines.items()}
        old = {name for name in known if self.tally.fingerprints[name] == prints.get(name)}
        job = SoakJob(
            prints,
            {name: each for name, each in machines.items() if name not in old},
            {group.build: attempt.programs[group.build].info for group in groups},
            down | {self.names[node]: f"unusable: {why}" for node, why in self._refused.items()},
            aside,
        )
        commit(attempt, self._job, "nodes", job)
        self.tally.begin(job)
        self.down = list(down)

    def run(self, has_time: Callable[[Group], bool], goes_on: Callable[[], bool]) -> None:
        """Soak until the time is full, the job's is over, or after a round it should not go on."""
        tally, groups, members = self.tally, self.soak.groups, [*map(_member, self.soak.groups)]
        last = tally.last.member if tally.last else ""
        first = members.index(last) + 1 if last in members else 0
        barren = 0
        while barren < _TRIES:
            before = tally.seconds
            self._failed.clear()
            for group in islice(cycle(groups), first, first + len(groups)):
                is_tried = _member(group) in {*tally.passing, *tally.failing}
                if self.is_full and is_tried:
                    continue
                if self._launches and not has_time(group):
                    return
                self._launch(group)
            self._resting -= Counter(self._resting.keys())
            barren = 0 if tally.seconds > before else barren + 1
            failures = sum(len(tally.failures_of(name)) for name in [*tally.accounts])
            done = f"{duration(tally.seconds)} of {duration(self.soak.seconds)}"
            say(f"[soak] {done}, failures so far: {failures}")
            if not goes_on() or self.is_full:
                return

    def _identity(self, group: Group) -> str:
        """A digest of the member's work on a node, which is the same on any number of nodes."""
        program = self._attempt.programs[group.build]
        bare = replace(group, id="", block="", layout=Layout(), cases=[], seconds=0)
        definition = definition_of(bare, self._attempt.header.setup)
        return digest_of([definition, _member(group), asdict(program.info), program.inputs])

    def _refusals(self) -> dict[int, str]:
        """The nodes that cannot run the mix, such as one that has lost a GPU."""
        attempt = self._attempt
        built = (g for g in self.soak.groups if not attempt.programs[g.build].problem)
        alone = [replace(g, layout=replace(g.layout, each_node=True)) for g in built]
        setup, machines = attempt.header.setup, self._launcher.machines
        assignments = assign(alone, machines, attempt.programs, setup, attempt.plan.machine)
        return {each.nodes[0]: each.reason for each in assignments if each.reason}

    def _launch(self, group: Group) -> None:
        member = _member(group)
        self._tries[member] += 1
        if member in self.tally.failing and self._tries[member] > _TRIES:
            return
        out = {*self._refused, *self._resting, *(() if group.layout.each_node else self._failed)}
        nodes = [node for node in range(len(self.names)) if node not in out]
        if problem := self._attempt.programs[group.build].problem:
            self._commit(SoakLaunch(member, "", 0, failed={NO_NODE: problem}), [])
        elif not group.layout.each_node:
            self._together(group, nodes)
        elif nodes:
            self._on_each(group, nodes)

    def _started(self, group: Group, places: list[list[int]]) -> list[Launched]:
        """The launches. MPI's start-up hangs now and then, so a node's first hang there is free."""
        made = self._launched(group, self._launches + 1, places)
        hung = (at for at, each in enumerate(made) if each.record.hung_at_start)
        if again := [at for at in hung if self._excused.isdisjoint(places[at])]:
            say(f"[soak] {_member(group)} hung while starting, and is tried again")
            second = self._launched(group, self._launches + 1, [places[at] for at in again])
            for at, launched in zip(again, second, strict=True):
                made[at] = launched
                self._excused.update(places[at])
        return made

    def _launched(self, group: Group, number: int, places: list[list[int]]) -> list[Launched]:
        self.steps += len(places) * steps_a_place(group)
        return self._launcher.launch(group, number, places)

    def _on_each(self, group: Group, nodes: list[int]) -> None:
        made = self._started(group, [[node] for node in nodes])
        first, member = made[0].record, _member(group)
        passed, failed, speeds, flags, logs = [], {}, {}, {}, {}
        for node, launched in zip(nodes, made, strict=True):
            name, record = self.names[node], launched.record
            self._note_hang(member, node, has_hung=_hung(record))
            if reason := _failure(record):
                failed[name] = reason
                self._failed.add(node)
            else:
                passed.append(name)
                speeds[name] = self._speeds(group, record)
            if throttled := _flags(record).intersection(THROTTLING_FLAGS):
                flags[name] = sorted(throttled)
            if path := self._keep_log(launched, member, name):
                logs[name] = path
        # A failure costs its node the launch's whole time, and waiting for a hang is no load.
        is_regular = passed and not any(_hung(each.record) for each in made)
        seconds = first.seconds if is_regular else group.launch_seconds
        gpus = [own[0] for own in group.layout.gpus if len(own) == 1]
        gpus = gpus * len(group.cases) if len(gpus) == group.layout.copies else []
        launch = SoakLaunch(
            member, first.started, seconds, passed, failed, [], speeds, gpus, flags, logs
        )
        self._commit(launch, nodes)

    def _together(self, group: Group, nodes: list[int], *, is_retry: bool = False) -> None:
        """A collective. If its failure can be laid on some nodes, it runs again without them."""
        if not (sized := self._sized(group, len(nodes))):
            return
        [launched] = self._started(sized, [nodes])
        record, member = launched.record, _member(group)
        launch = SoakLaunch(member, record.started, record.seconds, is_collective=True)
        reason, culprits = _failure(record), list[int]()
        if reason:
            culprits = self._blame(group, nodes, reason)
            failed = dict.fromkeys([self.names[node] for node in culprits] or [NO_NODE], reason)
            launch = replace(launch, failed=failed)
        else:
            speeds = {NO_NODE: self._speeds(sized, record)}
            launch = replace(launch, passed=[self.names[node] for node in nodes], speeds=speeds)
        if path := self._keep_log(launched, member, next(iter(launch.failed), NO_NODE)):
            launch = replace(launch, logs=dict.fromkeys(launch.failed or [NO_NODE], path))
        self._commit(launch, nodes)
        for node in nodes:
            self._note_hang(member, node, has_hung=_hung(record) and node in culprits)
        if culprits and not is_retry:
            self._together(group, [n for n in nodes if n not in culprits], is_retry=True)

    def _note_hang(self, member: str, node: int, *, has_hung: bool) -> None:
        self._hangs[member, node] = self._hangs[member, node] + 1 if has_hung else 0
        if self._hangs[member, node] > 1:
            self._resting[node] = _REST_ROUNDS + 1

    def _sized(self, group: Group, count: int) -> Group | None:
        if count == group.layout.nodes or count < 2:
            return group if count > 1 else None
        header = self._attempt.header
        return resized(group, count, header.setup, self._attempt.plan.machine, header.cluster)

    def _blame(self, group: Group, nodes: list[int], reason: str) -> list[int]:
        """The nodes that made a collective fail: by its output, or by short launches on some."""
        if crashed := _OWN_CRASH.match(reason):
            host, machines = crashed[1].partition(".")[0], self._launcher.machines
            names = {n: (self.names[n], machines[n].host.partition(".")[0]) for n in nodes}
            return [node for node in nodes if host in names[node]]
        brief = lasting(group, _PROBE_SECONDS) if group.timings else group
        brief = replace(brief, time_limit=min(group.time_limit, default_time_limit(brief)))

        positions = {self.names[node]: node for node in nodes}

        def launch(number: int, sets: Round) -> Iterator[SearchLaunch]:
            if sized := self._sized(brief, len(sets[0])):
                places = [sorted(positions[name] for name in names) for names in sets]
                made = self._launched(sized, number, places)
                for names, launched in zip(sets, made, strict=True):
                    yield SearchLaunch(number, names, _failure(launched.record))

        switches = {each.host: each.switches for each in self._attempt.header.cluster.members}
        search = searched(Search(list(positions), "failed", switches=switches), launch)
        return sorted(positions[name] for name in conclusion_of(Evidence(search)).culprits)

    def _speeds(self, group: Group, record: LaunchRecord) -> list[float]:
        """The headline of each case and copy, higher for faster; none if the node was shared."""
        benchmark = self._attempt.header.setup.benchmarks[group.benchmark]
        speeds = []
        for outcome in record.outcomes:
            for samples in outcome.copies or [outcome.samples]:
                name = next((n for n in benchmark.info.headlines if samples.get(n)), None)
                value = statistics.median(samples[name]) if name else 0
                is_time = name and value and benchmark.metrics[name].better == "lower"
                speeds.append(float(f"{1 / value if is_time else value:.5g}"))
        return [] if _flags(record).intersection(DISTURBING_FLAGS) else speeds

    def _keep_log(self, launched: Launched, member: str, name: str) -> str | None:
        """Save the log if it is the job's first of this member, or its first failure on a node."""
        key = member, name if _failure(launched.record) else "passed"
        if key in self._logged or len(self._logged) >= _MOST_LOGS:
            return None
        self._logged.add(key)
        texts = (launched.record.command, *launched.logs.values())
        text = "\n".join(text[-_LOG_CHARACTERS:] for text in texts)
        return str(self._attempt.save_log(f"{self._job}-log-{len(self._logged)}", text))

    def _commit(self, launch: SoakLaunch, nodes: list[int]) -> None:
        left_out = sorted(set(range(len(self.names))) - set(nodes))
        launch = replace(launch, down=self.down + [self.names[node] for node in left_out])
        self._launches += 1
        commit(self._attempt, self._job, self._launches, launch)
        self.tally.add(launch)
        for reason in [*launch.failed.values()][:1]:
            where = listing(name or "the whole machine" for name in launch.failed)
            say(f"[soak] {launch.member} failed on {where}: {clipped(reason, 200)}")


def _member(group: Group) -> str:
    return describe(group.benchmark, {k: v for k, v in group.shared_params.items() if k != "nodes"})


def _failure(record: LaunchRecord) -> str | None:
    """Why the launch did not pass. A case that the hardware does not support fails nothing."""
    bad = [each for each in record.outcomes if each.status in ("failed", "invalid")]
    reasons = (each.reason for each in bad or ([] if record.has_figures else record.outcomes))
    return next((clipped(reason or "no reason given", 400) for reason in reasons), None)


def _hung(record: LaunchRecord) -> bool:
    return None in record.statuses


def _flags(record: LaunchRecord) -> set[str]:
    return {flag for outcome in record.outcomes for flag in outcome.flags}
