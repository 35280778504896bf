"""A verdict in words, as the terminal, JSON and the report all give it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from shakedown.analysis.components import OF_THE_FABRIC, Component, component_of, hosts_of
from shakedown.analysis.dimensions import grouped, in_order
from shakedown.analysis.known_good import hardware_of
from shakedown.core.hostlists import abbreviated
from shakedown.core.wording import capital, counted, joined, listing, with_detail
from shakedown.document.components import MOST_NODES_LISTED, fabric_name, part_name
from shakedown.document.results import name_of, void_text
from shakedown.health.faults import Fault
from shakedown.health.verdict import Health, Void, nodes_of
from shakedown.machine import Gpu, Machine
from shakedown.topics.symptoms import Diagnosis, NotTested, Symptom, diagnose

_MOST_EFFECTS = 2  # kinds of slow result to quote, after every cause
_WOULD_PASS = "so a fault that all devices share would pass"
_OF_ALL_GPUS = Diagnosis(
    "The evidence shows no cause; when all GPUs are slow, it is usually the node's cooling, power "
    "supply or BIOS settings.",
    "Compare its temperatures, clocks and power under load with a good node's.",
    is_guess=True,
)
_PARTS = {
    "node": "the node",
    "cpu": "processors",
    "gpu-links": "the links between its GPUs",
    "port": "ports",
}


@dataclass(frozen=True)
class WordedFault:
    system: str
    hosts: list[str]
    name: str
    component: str  # the name, with what identifies a GPU to its vendor
    part: str  # the kind of component
    gpus: list[Gpu]
    evidence: list[str]  # sentences, the most telling first
    cause: str
    action: str


@dataclass(frozen=True)
class WordedGap:
    """One reason for which some nodes cannot be called healthy."""

    system: str
    hosts: list[str]  # none, if the results name none
    reason: str


@dataclass(frozen=True)
class Checked:
    name: str
    basis: str
    outcome: str
    nodes: int
    ports: int


class Explanation:
    def __init__(self, health: Health) -> None:
        self.health, self.context = health, health.context
        self._machines = {
            (system, machine.host): machine
            for system, machines in self.context.systems.items()
            for machine in machines
        }

    def headline(self) -> str:
        return f"{capital(self.health.verdict)}: {self.tally()}."

    def tally(self) -> str:
        """How many nodes are fine, as the end of a sentence."""
        health = self.health
        total, fine = len(health.nodes), len(health.fine_nodes)
        bad = len(health.faulty_nodes & health.nodes)
        noun = "node" if any(node.hosts for node in health.nodes) else "system"
        whole = f"the {counted(total, noun) if total > 1 else noun}"
        faults = counted(len(health.faults), "fault")
        if not total:
            return "there are no results"
        if not (fine or health.faults):
            return f"no fault was found, but the evidence does not show {whole} to be healthy"
        if total == 1 and health.verdict != "unknown":
            if health.faults:
                return f"{whole} has {faults}"
            if any(note.severity == "problem" for note in health.notes):
                return f"{whole} has no fault, but see the note"
            return f"{whole} passed every check that could be made"
        return self.states() + (f" ({faults})" if len(health.faults) != bad else "")

    def states(self) -> str:
        """Such as "30 of 32 nodes are fine and 2 are faulty"."""
        health = self.health
        total, fine = len(health.nodes), len(health.fine_nodes)
        bad = len(health.faulty_nodes & health.nodes)
        noun = "node" if any(node.hosts for node in health.nodes) else "system"
        states = {"fine": fine, "faulty": bad, "not shown to be healthy": total - fine - bad}
        (state, count), *others = ((name, count) for name, count in states.items() if count > 0)
        parts = [f"{count:,} of {counted(total, noun)} {'is' if count == 1 else 'are'} {state}"]
        parts += [f"{count:,} {'is' if count == 1 else 'are'} {state}" for state, count in others]
        return listing(parts)

    def fault(self, fault: Fault) -> WordedFault:
        part = fault.component
        kinds = [same[0] for same in grouped(fault.evidence, lambda one: one.kind).values()]
        shown = kinds[: sum(one.is_cause for one in kinds) + _MOST_EFFECTS]
        sentences = [capital(self.context.text(symptom).summary) for symptom in shown]
        if more := len(set(map(id, fault.evidence))) - len(shown):
            sentences.append(
                f"{counted(more, 'more finding')} {'shows' if more == 1 else 'show'} it."
            )
        (_, diagnosis), gpus = self.diagnosis(fault), self.gpus(part)
        name = _component_name(fault)
        return WordedFault(
            part.system,
            list(part.hosts),
            name,
            with_detail(name, _identity(gpus[0])) if gpus and len(part.ids) == 1 else name,
            part.kind,
            gpus if part.kind == "gpu" or part.ids else [],
            sentences,
            diagnosis.hedged_cause,
            diagnosis.next_step,
        )

    def not_tested(self) -> Iterator[WordedGap]:
        """The untested nodes, even those that a run was asked to leave."""
        for finding in self.context.found(NotTested):
            if not finding.is_expected or finding.components[0].hosts:
                yield from _gaps(finding.components, self.context.text(finding).whole)

    def skipped(self) -> list[str]:
        """The cases that no node could run."""
        details = (one for one in self.context.found(NotTested) if one.is_expected)
        return [self.context.text(one).whole for one in details if not one.components[0].hosts]

    def not_judged(self) -> Iterator[WordedGap]:
        """The nodes that have results, which cannot show them to be healthy."""
        health = self.health
        for void in health.void:
            yield from _gaps(void.components, _void_text(void))
        for reason, parts in grouped(health.unjudged, self._why_unjudged).items():
            yield from _gaps(parts, reason)

    def doubts(self) -> list[str]:
        return [capital(self.context.text(finding).whole) for finding in self.health.doubts]

    def notes(self) -> list[str]:
        return [self.context.text(finding).whole for finding in self.health.notes]

    def checked(self) -> list[Checked]:
        alike = grouped(self.health.checks, lambda one: (one.name, one.basis, one.outcome))
        parts = {key: {one for c in own for one in c.components} for key, own in alike.items()}
        return [
            Checked(*key, len(nodes_of([*own])), sum(len(p.ids) for p in own if p.kind == "port"))
            for key, own in parts.items()
        ]

    def place(self, system: str, hosts: list[str]) -> str:
        """Some nodes, with their system if that is in doubt."""
        name = self.context.name(system)
        if not hosts:
            return name
        nodes = listing(hosts) if len(hosts) <= MOST_NODES_LISTED else abbreviated(hosts)
        return nodes + (f" in {name}" if len(self.context.all_systems) > 1 else "")

    def diagnosis(self, fault: Fault) -> tuple[Symptom, Diagnosis]:
        """The best diagnosis, and the symptom that gave it."""
        unlike = grouped(fault.evidence, lambda one: (one.kind, one.benchmark)).values()
        found = [(same[0], diagnose(same[0], self.context)) for same in unlike]
        symptom, best = min(found, key=lambda pair: pair[1].is_guess)
        is_of_all = best.is_guess and fault.of_all and fault.component.kind == "gpu"
        return symptom, _OF_ALL_GPUS if is_of_all else best

    def _machine(self, part: Component) -> Machine | None:
        named = self._machines.get((part.system, part.hosts[0])) if len(part.hosts) == 1 else None
        return named or self._machines.get((part.system, ""))

    def gpus(self, part: Component) -> list[Gpu]:
        """The part's GPUs as the node describes them, or else by their numbers alone."""
        if part.kind not in ("gpu", "gpu-links"):
            return []
        machine = self._machine(part)
        known = {gpu.index: gpu for gpu in machine.gpus} if machine else {}
        numbers = [index for index in part.ids if isinstance(index, int)] if part.ids else known
        return [known.get(index, Gpu(index)) for index in numbers]

    def _why_unjudged(self, part: Component) -> str:
        machine = self._machine(part)
        names = {gpu.name for gpu in self.gpus(part) if gpu.name}
        if part in self._stated_models and not names:
            names = {self._stated_models[part]}
        if not (what := listing(names) if names else machine and machine.cpu.model):
            advice = " Import the output of nvidia-smi -q with them." if part.ids else ""
            return f"The results name no hardware, {_WOULD_PASS}.{advice}"
        speed = f"No memory or arithmetic speed of the {what}"
        return f"{speed} was held against a reference, {_WOULD_PASS}."

    @cached_property
    def _stated_models(self) -> dict[Component, str]:
        """The GPUs' models, where only the results' own columns give them."""
        rows = {component_of(row): row for row in self.context.all_headlines}
        gpus = {part: hardware_of(row, self.context).gpu for part, row in rows.items()}
        named = {part: gpu.name for part, gpu in gpus.items() if gpu and gpu.name}
        return named | {Component(part.system, part.hosts): named[part] for part in named}


def _component_name(fault: Fault) -> str:
    part = fault.component
    if part.kind in OF_THE_FABRIC:
        return fabric_name(part.kind, part.ids)
    if part.kind == "gpu" and not part.ids:
        return f"all {fault.of_all} GPUs" if fault.of_all else "its GPUs"
    if part.kind == "gpu" and len(part.ids) > 1:
        return f"one or more of {part_name('gpu', part.ids)}"
    if part.kind in ("gpu", "gpu-links", "port") and part.ids:
        return part_name(part.kind, part.ids)
    if part.kind == "network":
        by_count = {0: "the network", 1: "its network connection", 2: "the link between them"}
        return by_count.get(len(part.hosts), "the network between them")
    if part.kind == "storage":
        return "its scratch disk" if part.hosts else "the file system"
    return _PARTS.get(part.kind, part.kind)


def _identity(gpu: Gpu) -> str:
    serial = f"serial {gpu.serial}" if gpu.serial else None
    return joined(gpu.name, serial, f"PCI {gpu.pci_address}" if gpu.pci_address else None)


def _gaps(components: list[Component], reason: str) -> Iterator[WordedGap]:
    for system, parts in grouped(components, lambda one: one.system).items():
        yield WordedGap(system, sorted(hosts_of(parts), key=in_order), capital(reason))


def _void_text(void: Void) -> str:
    names = listing(dict.fromkeys(map(name_of, void.rows)), 5)
    if void.reasons == ("smoke",):
        return f"{names} ran only at the smoke size, which tests the software and not the speed."
    return f"The speeds in {names} prove nothing: {listing(map(void_text, void.reasons))}."
