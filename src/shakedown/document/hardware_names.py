"""Short names for hardware, such as "8 × H100 SXM server", for titles and sentences."""

import re

from shakedown.analysis.shared import Analysis
from shakedown.core.wording import listing
from shakedown.machine import Gpu, Machine
from shakedown.machine.merging import is_from_logs
from shakedown.model.dataset import configuration_name

_CPU_CLUTTER = re.compile(
    r"\((?:R|TM)\)|[®™]|@.*|\b\w+-Core\b|\b(?:CPU|Processor|with Radeon.*)\b|(?<=\d) 0\b(?= ?@|$)",
    re.IGNORECASE,
)


def hardware_name(context: Analysis, configuration: str, roll: int = 0) -> str | None:
    """What the system is, without an article; None if nothing says.

    `roll` counts its nodes with those that were missing, and so were not described.
    """
    nodes = context.systems.get(configuration, [])
    gpus = listing(dict.fromkeys(gpu_name(gpu, context) for n in nodes for gpu in _named(n)), 3)
    part = gpus or listing(dict.fromkeys(cpu_name(n.cpu.model) for n in nodes if n.cpu.model), 3)
    declared = declared_hardware(context, configuration)
    if not part or (declared and all(map(is_from_logs, nodes))):
        return declared
    # A log names the parts that its job used, which need not be all that there are.
    if any(map(is_from_logs, nodes)):
        return f"{part} {'cluster' if len(nodes) > 1 else 'system'}"
    if (total := max(roll, len(nodes))) > 1:
        return f"{total:,}-node {part} cluster"
    [node] = nodes
    count = len(node.gpus) if gpus else node.cpu.sockets
    is_uniform = len({gpu.name for gpu in node.gpus}) < 2
    kind = "virtual machine" if node.virtual else "server"
    return f"{count} × {part} {kind}" if count > 1 and is_uniform else f"{part} {kind}"


def declared_hardware(context: Analysis, configuration: str) -> str | None:
    """The authors' words for the configuration, or else for its system."""
    stated = {name: node.hardware for name, node in context.options.systems.items()}
    runs = context.dataset.runs.values() if stated else ()
    systems = (r.system for r in runs if configuration_name(r.system, r.labels) == configuration)
    return stated.get(configuration) or stated.get(next(systems, ""))


def gpu_name(gpu: Gpu, context: Analysis) -> str:
    """The catalogue's name for the part, or else the driver's without the maker."""
    part = context.catalogue.part_of(gpu)
    return part.name if part else (gpu.name or "GPU").removeprefix("NVIDIA ")


def cpu_name(model: str) -> str:
    """The model without trademarks, core count and clock."""
    return " ".join(_CPU_CLUTTER.sub(" ", model).split()) or model


def _named(node: Machine) -> list[Gpu]:
    return [gpu for gpu in node.gpus if gpu.name]
