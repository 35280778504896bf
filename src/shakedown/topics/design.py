"""Parts that have less than they are designed to have: links, lanes, power, memory."""

from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.analysis.design import DesignReading, Fact, design_readings
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.document.blocks import Text
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose, parts_text


@dataclass(frozen=True)
class _Wording:
    check: str
    evidence: str  # of the component, with {found}, {designed} and {model}
    cause: str
    action: str
    usage: str = ""


_RESEAT = "Reseat the card and its riser, check the slot's wiring, and measure transfers again."
_NOT_AS_SOLD = (
    "The card is not the part that its name says, or has the wrong firmware.",
    "Compare its VBIOS with the vendor's, and return it if that is right.",
)
_WORDINGS: dict[Fact, _Wording] = {
    "pcie-generation": _Wording(
        "PCIe generation",
        "the PCIe link is limited to Gen{found:g}, where the {model} is built for Gen{designed:g}",
        "The slot is of an older generation, or the BIOS limits it.",
        "Check the slot's speed in the BIOS, or move the card to a faster slot.",
    ),
    "narrow-link": _Wording(
        "PCIe width",
        "the PCIe link runs at x{found:g} instead of x{designed:g}",
        "The card or its riser is badly seated, or the slot has fewer lanes.",
        _RESEAT,
    ),
    "uplink-generation": _Wording(
        "PCIe generation",
        "the PCIe switch reaches the host at Gen{found:g}, where the {model} needs Gen{designed:g}",
        "The switch or the host's port is of an older generation, or the BIOS limits it.",
        "Check the port's speed in the BIOS, and the switch's cables.",
    ),
    "narrow-uplink": _Wording(
        "PCIe width",
        "the PCIe switch reaches the host at x{found:g} instead of x{designed:g}",
        "The switch's board or cable is badly seated.",
        "Reseat the switch's board and cables, and measure transfers again.",
    ),
    "design-power": _Wording(
        "power limit against the design",
        "the power limit is {found:g} W, where the {model} should have {designed:g} W",
        "The card has been capped, by nvidia-smi, the BMC or its firmware.",
        "Raise the limit.",
        "If it is intended, give it as declared.gpu_power_limit_w in the site.",
    ),
    "multiprocessors": _Wording(
        "multiprocessor count",
        "there are {found:g} SMs, where the {model} has {designed:g}",
        *_NOT_AS_SOLD,
    ),
    "memory-size": _Wording(
        "GPU memory size",
        "there are {found:.0f} GB of memory, where the {model} has {designed:g} GB",
        *_NOT_AS_SOLD,
    ),
    "memory-speed": _Wording(
        "GPU memory clock and width",
        "the memory's clock and width give {found:,.0f} GB/s, where the {model} has {designed:,g}",
        *_NOT_AS_SOLD,
    ),
    "top-clock": _Wording(
        "GPU top clock",
        "the top clock is {found:g} MHz, where the {model} has {designed:g} MHz",
        *_NOT_AS_SOLD,
    ),
    "ecc-off": _Wording(
        "ECC mode",
        "ECC is off, so errors in the memory of the {model} go unseen",
        "ECC has been switched off.",
        "Run nvidia-smi -e 1 and reboot.",
    ),
    "missing-nvlinks": _Wording(
        "NVLink count",
        "the topology shows {found:g} NVLinks, where this board of {model} has {designed:g}",
        "Links have not trained: the fabric manager is not running, or a module or the baseboard "
        "is faulty.",
        "Check nvidia-smi nvlink -s and the fabric manager, power-cycle the node, and call the "
        "vendor if links stay down.",
    ),
    "port-rate": _Wording(
        "port rate",
        "the rate is {found:g} Gbit/s, where {model} at {designed:g}",
        "The link has trained low, because of its cable or transceiver or the switch's port.",
        "Check it with mlxlink, reseat or replace the cable, and check the switch port's speed.",
    ),
}


@dataclass(frozen=True, kw_only=True)
class Departure(Symptom):
    """Components with the same shortfall from their design. Its kind is the fact."""

    urgency = 15
    is_cause = True
    reading: DesignReading  # the first one's


@computed_once
def _readings(context: Analysis) -> list[DesignReading]:
    return [
        reading
        for system, nodes in context.systems.items()
        for reading in design_readings(system, nodes, context.catalogue)
    ]


def analyze(context: Analysis) -> Iterator[Finding]:
    short = (reading for reading in _readings(context) if reading.is_short)
    alike = grouped(short, lambda r: (r.component.system, r.fact, r.found, r.designed, r.model))
    for (system, fact, *_), own in alike.items():
        components = [reading.component for reading in own]
        yield Departure(kind=fact, system=system, components=components, reading=own[0])


def checks(context: Evaluation) -> Iterator[Check]:
    named = grouped(_readings(context), lambda r: (_WORDINGS[r.fact].check, r.found is None))
    for (name, is_hidden), own in named.items():
        components = list(dict.fromkeys(reading.component for reading in own))
        yield Check(name, "design", components, "not readable" if is_hidden else "checked")


@describe.register
def _describe_departure(finding: Departure, context: Evaluation) -> Text:
    reading, first = finding.reading, finding.components[0]
    wording, model = _WORDINGS[reading.fact], reading.model
    if reading.fact == "port-rate":
        model = f"a {model} runs at least" if model else "like ports run"
    evidence = wording.evidence.format(found=reading.found, designed=reading.designed, model=model)
    data = {"found": reading.found, "designed": reading.designed, "host": "".join(first.hosts)}
    return Text(
        f"On {parts_text(finding.components, context)}, {evidence}.",
        diagnose(finding, context).next_step,
        data=data | ({"gpu": first.ids[0]} if first.kind == "gpu" else {}),
    )


@diagnose.register
def _diagnose_departure(symptom: Departure, context: Evaluation) -> Diagnosis:
    wording = _WORDINGS[symptom.reading.fact]
    return Diagnosis(wording.cause, wording.action, usage=wording.usage)


TOPIC = Topic(7, analyze, benchmark_blocks=lambda *_: [], checks=checks)  # see topics/references
