"""One launch of an external program that loads a scratch folder, which it sees as `disk`."""

import math
from dataclasses import asdict, replace
from pathlib import Path

from shakedown.config.storage import SHARED
from shakedown.core.decoding import from_data
from shakedown.core.wording import listing
from shakedown.machine import Machine
from shakedown.measure.external_launch import Part, Workspace
from shakedown.measure.external_log import Trailer, node_line, trailer_line
from shakedown.measure.processes import LAUNCHED, ProcessResult
from shakedown.measure.ranks import Ran
from shakedown.measure.recipes import DISK, OutsideCase
from shakedown.measure.scratch_disks import Claim
from shakedown.plan.placement import Slot
from shakedown.plan.scratch import Load
from shakedown.plan.sizing import UnsuitableError
from shakedown.software.containers import bind

_STEPS = ("before", "command", "after")
_REMOVAL_SECONDS = 900
# Containers take unequal times to start, so all nodes wait for the same time after the request.
_WAIT = (
    f"left=$(({LAUNCHED} + $0 - $(date +%s%3N))); "
    '[ "$left" -le 0 ] || sleep "${left}e-3"; exec "$@"'
)


class ScratchWorkspace(Workspace):
    def lay_out(
        self, places: list[list[int]], slots: dict[int, list[Slot]], nodes: list[Machine], seed: int
    ) -> None:
        if len(places) > 1 and self._has_ranks and self._runner.start_of(self._group).in_image:
            raise UnsuitableError("an image's own mpirun cannot load each node's disk at once")
        self._claims = dict(zip((place[0] for place in places), self._claim(places), strict=True))
        ready = [place for place in places if self._claims[place[0]].state == "ready"]
        super().lay_out(ready, slots, nodes, seed)

    def prepare(self, staging: Path) -> None:
        """Through a link, no program meets the colons, commas or spaces in a folder's name."""
        if self._parts:
            super().prepare(staging)
        for first, *_ in self._places:
            seen, path = self._scratch / f"{first}-0" / DISK, self._claims[first].path
            (self._scratch / f"{DISK}-{first}").symlink_to(path)
            seen.mkdir() if self._program.image else seen.symlink_to(path)

    def run(self, *, profiled: bool) -> list[Ran]:
        done: dict[int, dict[str, Ran]] = {part.node: {} for part in self._parts}  # then by step
        live = self._places
        for step in _STEPS:
            if live and getattr(self._parts[0].recipe, step):
                firsts = {place[0] for place in live}
                parts = [part for part in self._parts if part.place[0] in firsts]
                commands = [(part, self._command(part, step)) for part in parts]
                ran = self._started(commands, profiled=profiled and step == "command")
                starters = [node for place in live for node in self._starters(place)]
                for node, own in zip(starters, ran, strict=True):
                    done[node][step] = own
                failed = {node for node in starters if done[node][step].results[0].status != 0}
                live = [place for place in live if failed.isdisjoint(place)]
        self._runner.nodes.ask("release", self._claims, time_limit=_REMOVAL_SECONDS)
        ended = {place[0]: self._joined(place, done) for place in self._places}
        return [ended.get(first) or self._refused(first) for first in self._claims]

    def _claim(self, places: list[list[int]]) -> list[Claim]:
        """The folder of each place, which its first node makes."""
        [case], nodes = self._group.cases, self._runner.nodes
        shared = case.params["scratch"] == SHARED
        sharers = sum(map(len, places)) if shared else 1
        answers = nodes.ask(
            "claim",
            [place[0] for place in places],
            load=asdict(Load.of(case.params, case.arguments, sharers)),
            names=self._external.scratch_files,
            seconds=len(_STEPS) * self._group.time_limit + _REMOVAL_SECONDS,
            shared=shared,
            time_limit=_REMOVAL_SECONDS,
        )
        claims = from_data(list[Claim], answers, "an agent")
        for at, ((_, *others), claim) in enumerate(zip(places, claims, strict=True)):
            if others and claim.path:
                sees = nodes.ask("join", others, path=claim.path, time_limit=_REMOVAL_SECONDS)
                if blind := [nodes.names[n] for n, ok in zip(others, sees, strict=True) if not ok]:
                    why = f"{claim.facts['scratch_folder']} is not shared with {listing(blind, 8)}"
                    claims[at] = Claim("missing", why, claim.facts)
        return claims

    def _case_at(self, place: list[int], case: OutsideCase) -> OutsideCase:
        """The case with the load that its folder has room for."""
        [planned] = case.group.cases
        fitted = replace(planned, arguments=planned.arguments | self._claims[place[0]].load)
        return replace(case, group=replace(case.group, cases=[fitted]))

    def _container(self, part: Part) -> list[str]:
        if not self._program.image:
            return []
        link, seen = self._scratch / f"{DISK}-{part.place[0]}", f"{part.folder}/{DISK}"
        return self._wrapper.container([bind(link, f"{self._wrapper.work}/{seen}", "rw")])

    def _starters(self, place: list[int]) -> list[int]:
        """The nodes that give a result of their own."""
        return place[:1] if self._group.toolchain.mpi else place

    def _command(self, part: Part, step: str) -> list[str]:
        command: list[str] = getattr(part.recipe, step)
        if step != "command" or len(self._starters(part.place)) == 1:
            return command
        milliseconds = round(1500 + 500 * math.log2(len(part.place)))
        return ["bash", "-c", _WAIT, str(milliseconds), *command]

    def _joined(self, place: list[int], done: dict[int, dict[str, Ran]]) -> Ran:
        """The steps on all of a place's nodes, as if they were one process."""
        nodes, out, err, statuses = self._starters(place), "", "", []
        for node in nodes:
            name, results = (
                self._runner.nodes.names[node],
                [r.results[0] for r in done[node].values()],
            )
            said = "".join(result.stderr for result in results)
            if len(nodes) > 1:
                timed = done[node].get("command")
                out += node_line(name, timed.results[0].arrivals if timed else [])
                said = "".join(f"{name}: {line}\n" for line in said.splitlines())
            out += "".join(f"{result.stdout}\n" for result in results)
            err += said
            statuses += [result.status for result in results]
        first, claim = done[place[0]], self._claims[place[0]]
        shown = first.get("command") or first["before"]
        status = next((status for status in statuses if status != 0), 0)
        whole = ProcessResult(status, out, err, shown.results[0].arrivals)
        shrunk = {n: v for n, v in claim.load.items() if v != self._group.cases[0].arguments[n]}
        result = self._completed(whole, place[0], 0, claim.facts | shrunk)
        return replace(
            shown, command=" && ".join(r.command for r in first.values()), results=[result]
        )

    def _refused(self, node: int) -> Ran:
        claim = self._claims[node]
        why = f"on {self._runner.nodes.names[node]}, {claim.reason}"
        trailer = Trailer(problem=why, notes=claim.facts)
        if claim.state == "unsuitable":  # with no name in it, like nodes share the reason
            trailer = replace(trailer, problem=claim.reason, status="skipped")
        return Ran("", [ProcessResult(1, trailer_line(asdict(trailer)), "")])
