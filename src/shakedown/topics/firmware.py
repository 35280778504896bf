"""Firmware and drivers that differ among like parts."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from shakedown.analysis.components import Component, hosts_of, on_node
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.config.catalogue import Catalogue
from shakedown.core.wording import counted, listing
from shakedown.document.blocks import Text
from shakedown.document.components import component_names
from shakedown.machine import Machine
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose, parts_text


@dataclass(frozen=True)
class Version:
    fact: str
    model: Hashable  # parts of one model should have one version
    part: Component
    version: str | None
    is_on_baseboard: bool = False


@dataclass(frozen=True, kw_only=True)
class VersionDifference(Finding):
    """Like parts with unlike versions. It is no fault: fleets are updated a few nodes at a time."""

    kind: str = "node-difference"
    priority = 20
    usual: list[Version]
    odd: list[Version]


@dataclass(frozen=True, kw_only=True)
class MixedBaseboard(Symptom):
    """GPUs that missed an update, which those of one board take together."""

    kind: str = "mixed-vbios"
    spoils_others = False
    is_cause = True
    versions: dict[Component, tuple[str | None, str | None]]  # its own, and its board's


def _versions(system: str, node: Machine, catalogue: Catalogue) -> Iterator[Version]:
    whole = on_node(system, node.host)
    if node.is_probed or node.bios_version:
        yield Version("BIOS version", node.product, whole, node.bios_version)
    if node.gpu_driver:
        yield Version("GPU driver", None, whole, node.gpu_driver)
    for gpu in node.gpus:
        if node.is_probed or gpu.vbios:
            card, design = on_node(system, node.host, "gpu", gpu.index), catalogue.design_of(gpu)
            yield Version("VBIOS", gpu.name, card, gpu.vbios, design.is_on_baseboard)
    for nic in node.nics:
        if nic.rdma and (node.is_probed or nic.firmware):
            port = on_node(system, node.host, "port", nic.name)
            yield Version("adapter firmware", (nic.model, nic.board, nic.kind), port, nic.firmware)


@computed_once
def _like_parts(context: Analysis) -> list[list[Version]]:
    nodes = ((system, node) for system, own in context.systems.items() for node in own)
    found = (one for system, node in nodes for one in _versions(system, node, context.catalogue))
    return list(grouped(found, lambda one: (one.part.system, one.fact, one.model)).values())


def _usual_and_odd(like: list[Version]) -> tuple[list[Version], list[Version]]:
    known = [one for one in like if one.version]
    usual = [version for version, _ in Counter(one.version for one in known).most_common(1)]
    sides = grouped(known, lambda one: one.version in usual)
    return sides.get(True, []), sides.get(False, [])


def analyze(context: Analysis) -> Iterator[Finding]:
    for like in _like_parts(context):
        usual, odd = _usual_and_odd(like)
        system, mixed = like[0].part.system, dict[Component, tuple[str | None, str | None]]()
        if odd and like[0].is_on_baseboard:
            for board in grouped(like, lambda one: one.part.hosts).values():
                most, rest = _usual_and_odd(board)
                mixed |= {one.part: (one.version, most[0].version) for one in rest}
        if mixed:
            yield MixedBaseboard(system=system, components=[*mixed], versions=mixed)
        if odd := [one for one in odd if one.part not in mixed]:
            yield VersionDifference(system=system, severity="notable", usual=usual, odd=odd)


def checks(context: Evaluation) -> Iterator[Check]:
    for like in _like_parts(context):
        if len(like) > 1:
            name = f"{like[0].fact} against like parts"
            yield Check(name, "peers", [one.part for one in like if one.version])
            yield Check(
                name, "peers", [one.part for one in like if not one.version], "not readable"
            )


@describe.register
def _describe_version_difference(finding: VersionDifference, context: Evaluation) -> Text:
    first, odd = finding.usual[0], finding.odd
    system, noun = context.name(first.part.system), first.part.kind.replace("gpu", "GPU")
    others = (
        f"{version} on {component_names((one.part for one in own), system)}"
        for version, own in grouped(odd, lambda one: one.version).items()
    )
    return Text(
        f"The {noun}s of {system} differ in {first.fact}: {first.version} on "
        f"{counted(len(finding.usual), noun)}, but {listing(others, 4)}.",
        "That is no fault by itself, but may explain results that differ.",
        data={"fact": first.fact, "hosts": hosts_of(one.part for one in odd)},
    )


@describe.register
def _describe_mixed_baseboard(finding: MixedBaseboard, context: Evaluation) -> Text:
    parts = finding.components
    own, usual = (dict.fromkeys(finding.versions[part][n] for part in parts) for n in (0, 1))
    return Text(
        f"the VBIOS is {listing(own, 3)}, and the rest of the board has {listing(usual, 3)}.",
        opening=f"On {parts_text(parts, context)}",
        data={"hosts": hosts_of(parts)},
    )


@diagnose.register
def _diagnose_mixed_baseboard(symptom: MixedBaseboard, context: Evaluation) -> Diagnosis:
    return Diagnosis(
        "The GPU was replaced without an update, or an update failed on it.",
        "Install the vendor's firmware bundle on the whole board.",
    )


TOPIC = Topic(3, analyze, checks=checks)
