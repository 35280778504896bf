"""What a topic tells `shakedown health`: symptoms of a fault, and what it could not test."""

from dataclasses import dataclass
from functools import singledispatch
from typing import ClassVar

from shakedown.analysis.causes import Cause
from shakedown.analysis.components import Component
from shakedown.core.wording import capital, uncapital
from shakedown.document.blocks import Block, Severity
from shakedown.document.components import component_names
from shakedown.document.hardware import confirming_tests, likely_causes
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding


@dataclass(frozen=True, kw_only=True)
class Symptom(Finding):
    """Evidence that components are faulty. All the symptoms of one component are one fault."""

    severity: Severity = "problem"
    components: list[Component]  # each is faulty, and none of them is merely a suspect
    # A counter or a setting says what is wrong; a slow result says only that something is.
    is_cause: ClassVar[bool] = False
    spoils_others: ClassVar[bool] = True  # so later layers go on without its node


@dataclass(frozen=True, kw_only=True)
class NotTested(Finding):
    """Components that should have been tested, and were not. `describe` says why."""

    kind: str = "not-tested"
    severity: Severity = "problem"
    components: list[Component]
    is_expected: bool = False  # the run was asked to leave them, or the case does not apply


@dataclass(frozen=True, kw_only=True)
class Note(Finding):
    """What every verdict must mention, though it is no present fault and casts no doubt."""

    casts_doubt = False
    components: list[Component]


@dataclass(frozen=True)
class Diagnosis:
    """A symptom's likely cause and the next step, each as a sentence."""

    cause: str
    action: str
    is_guess: bool = False  # no second measurement points to the cause
    usage: str = ""  # what to type or declare next, which a report's body leaves out

    @property
    def hedged_cause(self) -> str:
        """The cause, in words that never pass a guess off as shown."""
        if not self.is_guess or "shows no cause" in self.cause:
            return self.cause
        return f"No second measurement shows why. Most likely, {uncapital(self.cause)}"

    @property
    def next_step(self) -> str:
        return f"{self.action} {self.usage}".strip()


@singledispatch
def diagnose(symptom: Symptom, context: Evaluation) -> Diagnosis:
    """The symptom's diagnosis. Each topic registers its own kinds, as for `describe`."""
    raise NotImplementedError(f"{type(symptom).__name__} has no @diagnose.register function")


def sound_findings(
    kinds: tuple[type[Finding], ...], benchmark: str, context: Evaluation
) -> list[Block]:
    """A topic's `benchmark_blocks`, without the faults, which the section on health lists."""
    found = (one for kind in kinds for one in context.found(kind, benchmark))
    return context.prose(one for one in found if not (isinstance(one, Symptom) and one.components))


def parts_text(components: list[Component], context: Evaluation) -> str:
    """The names of some components of one system, with its own if that is in doubt."""
    system = context.name(components[0].system)
    is_in_doubt = len(context.all_systems) > 1 and any(part.hosts for part in components)
    return component_names(components, system) + (f" in {system}" if is_in_doubt else "")


# What usually slows each part, for a slow result whose evidence shows no cause.
_USUAL = {
    "gpu": (
        "cooling, the power supply or the GPU itself",
        "Watch its clocks and temperature under load, and run dcgmi diag -r 3. If it stays slow in "
        "another slot, return it.",
    ),
    "host-link": (
        "the PCIe link, the IOMMU or the placement of host memory",
        "Read the link's speed and width under load with lspci -vv, reseat the card, and compare "
        "the BIOS settings with a good node's.",
    ),
    "gpu-links": (
        "an NVLink that is down, the fabric manager, or PCIe ACS",
        "Check nvidia-smi nvlink -s, the fabric manager's log and ACSCtl in lspci -vv.",
    ),
    "network": (
        "a cable, a switch port or the adapter's PCIe link",
        "Check ibstat and the port's error counters at both ends, then swap the cable.",
    ),
    "memory": (
        "a missing or slow memory module, or a BIOS setting",
        "Compare dmidecode -t memory and the BIOS settings with a good node's.",
    ),
    "storage": (
        "a worn or hot drive, a degraded RAID, its PCIe link, or a folder on the system disk",
        "Compare findmnt, /proc/mdstat and nvme smart-log with a good node's, and run fstrim.",
    ),
    "node": (
        "cooling, a power profile or another BIOS setting",
        "Compare its clocks under load and its BIOS settings with a good node's.",
    ),
}


def diagnosis_of(causes: list[Cause], component: Component, row: Result) -> Diagnosis:
    """The diagnosis of a slow result, by its causes or else by what usually slows that part."""
    if causes:
        return Diagnosis(
            f"{capital(likely_causes(causes))}.", f"{capital(confirming_tests(causes))}."
        )
    part = "host-link" if row.has("host_link") else component.kind
    usual, action = _USUAL.get(part, _USUAL["node"])
    return Diagnosis(f"The evidence shows no cause; it is usually {usual}.", action, is_guess=True)
