"""The parts and versions that each node has, against those that were ordered."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from shakedown.acceptance.delivery import Delivery, fleets
from shakedown.acceptance.facts import Evidence, Observation, against, unseen
from shakedown.acceptance.requirements import SAME, Requirement, port_rate
from shakedown.analysis.components import Component
from shakedown.analysis.inventory import working_ports
from shakedown.config.catalogue import Catalogue, model_words
from shakedown.core.units import convert
from shakedown.core.wording import counted, digits, listing
from shakedown.machine import Gpu, Machine, Nic
from shakedown.machine.fabric import active_compute_ports

# Each fact's values on a node: one, or one for each part.
_VALUES: dict[str, Callable[[Machine], Sequence[float | str | None]]] = {
    "GPU model": lambda node: [gpu.name for gpu in node.gpus],
    "GPU memory": lambda node: [gpu.memory_bytes for gpu in node.gpus],
    "port speed": lambda node: [nic.speed_gbit for nic in active_compute_ports(node)],
    "CPU model": lambda node: [node.cpu.model],
    "CPUs": lambda node: [node.cpu.sockets],
    "cores": lambda node: [len(node.cpu.cores)],
    "memory": lambda node: [node.memory_bytes or sum(dimm.size_bytes for dimm in node.dimms)],
    "driver": lambda node: [node.gpu_driver],
    "CUDA": lambda node: [node.cuda_driver],
    "VBIOS": lambda node: [gpu.vbios for gpu in node.gpus],
    "port firmware": lambda node: [nic.firmware for nic in active_compute_ports(node)],
    "BIOS": lambda node: [node.bios_version],
    "kernel": lambda node: [node.kernel],
    "OS": lambda node: [node.os],
}
# Firmware and kernel keep about 2% of the memory. One module of 48 is as much again.
_KEPT_SHARE, _KEPT_BYTES = 0.025, 2**29
_GPU_SURPLUS = 1.08  # a card's "80 GB" may be 80 GiB


def observe(asked: Requirement, nodes: list[Component], delivery: Delivery) -> Evidence:
    if asked.fact == "nodes":
        return Evidence([one for own in fleets(nodes) for one in _nodes(asked, own, delivery)])
    if asked.fact in ("GPUs", "ports"):
        return Evidence([_parts(asked, node, delivery) for node in nodes])
    machines = delivery.machines
    values = {node: _VALUES[asked.fact](machines[node]) for node in nodes if node in machines}
    usual = Counter(value for own in values.values() for value in own if value).most_common(1)
    found = []
    for node in nodes:
        own: set[float | str | None] = {*(values.get(node) or [None])}
        if not all(own):
            found.append(unseen(node, delivery, f"its {asked.fact} is not known"))
        for value in sorted((value for value in own if value), key=str):
            if isinstance(value, str):
                is_right = _is_named(asked, value, machines[node], delivery.context.catalogue)
                is_right |= asked.choices == (SAME,) and value == usual[0][0]
                found.append(Observation([node], "pass" if is_right else "fail", value))
            else:
                found.append(_amount(asked, node, value))
    return Evidence(found)


def _nodes(asked: Requirement, nodes: list[Component], delivery: Delivery) -> Iterator[Observation]:
    there = [node for node in nodes if node in delivery.machines or node in delivery.tested]
    verdict, found = against(asked.limit, len(there)), counted(len(there), "node")
    if verdict == "fail" and asked.limit and len(there) < (asked.limit.low or 0) <= len(nodes):
        yield Observation([], "not measured", found, f"only {found} could be seen")
        yield from (unseen(n, delivery, "no run reached it") for n in nodes if n not in there)
    else:
        yield Observation(there if verdict == "pass" else [], verdict, found)


def _parts(asked: Requirement, node: Component, delivery: Delivery) -> Observation:
    history, machine = delivery.nodes[node], delivery.machines.get(node)
    if asked.fact == "GPUs":
        known = {gpu.index: gpu for gpu in machine.gpus} if machine else {}
        gpus = [gpu if gpu.name else known.get(at, gpu) for at, gpu in history.gpus.items()]
        names, is_listed = [gpu.name for gpu in gpus], history.is_counted
        catalogue, models = delivery.context.catalogue, re.split(r"\|| or ", asked.part)
        count = sum(any(_is_model(gpu, model, catalogue) for model in models) for gpu in gpus)
    else:
        ports = working_ports(history)
        names, is_listed = list(map(_rate, ports)), bool(ports or (machine and machine.is_probed))
        least = port_rate(asked.part) if asked.part else 0
        count = sum((nic.speed_gbit or 0) >= least for nic in ports)
    if history.is_gone or not is_listed or (asked.part and not all(names)):
        return unseen(node, delivery, f"its {asked.fact} are not known")
    kinds = Counter(names).items()
    found = listing(f"{number} × {name}" if name else number for name, number in kinds)
    return Observation([node], against(asked.limit, count), found or f"no {asked.fact}")


def _rate(nic: Nic) -> str | None:
    return f"{nic.speed_gbit:g} Gb/s" if nic.speed_gbit else None


def _is_model(gpu: Gpu, model: str, catalogue: Catalogue) -> bool:
    """Whether the GPU is the catalogue's part of that name, or has all its words in its own."""
    lacking = model_words(model) - model_words(gpu.name or "")
    if not (parts := catalogue.candidates(model)):
        return not lacking
    # One part may be sold with several sizes of memory, as the V100 and the GH200 are.
    sizes = [int(word[:-1]) for word in lacking if re.fullmatch(r"\d+G", word)]
    fitted = gpu.memory_bytes or 1e9 * (catalogue.design_of(gpu).memory_gb or 0)
    is_smaller = any(fitted * _GPU_SURPLUS < 1e9 * size for size in sizes)
    return catalogue.part_of(gpu) in parts and not is_smaller


def _amount(asked: Requirement, node: Component, value: float) -> Observation:
    limit = asked.limit
    assert limit, "a number has one"
    if asked.form != "bytes":
        return Observation([node], against(limit, value), digits(value, 4) + limit.suffix)
    # Modules are sold in GB and TB that are binary.
    unit = limit.unit[0].upper() + ("iB" if asked.fact == "memory" or "i" in limit.unit else "B")
    one = convert(1, unit, "B")
    amount = value / one
    for end in filter(None, (limit.low, limit.high)):
        if asked.fact == "memory":
            is_it = end * one * (1 - _KEPT_SHARE) - _KEPT_BYTES <= value <= end * one
        else:
            is_it = end * (1 - _KEPT_SHARE if "i" in unit else 1) <= amount <= end * _GPU_SURPLUS
        amount = end if is_it else amount
    return Observation([node], against(limit, amount), f"{digits(value / 2**30, 4)} GiB")


def _is_named(asked: Requirement, value: str, node: Machine, catalogue: Catalogue) -> bool:
    if asked.fact == "GPU model":
        gpu = next(gpu for gpu in node.gpus if gpu.name == value)
        return any(_is_model(gpu, model, catalogue) for model in asked.choices)
    if asked.form == "model":
        return any(_has_words(value, model) for model in asked.choices)
    ranges = zip(asked.choices, asked.choices, strict=True) if asked.choices else [asked.versions]
    own = _version(value)
    return any(
        (not low or own[: len(_version(low))] >= _version(low))
        and (not high or own[: len(_version(high))] <= _version(high))
        for low, high in ranges
    )


def _has_words(value: str, model: str) -> bool:
    """Whether the model's words stand in the value, in their order. A 9 is in 9.4, not in 8.9."""
    words = iter(_tokens(value))
    return all(any(f"{own}.".startswith(f"{word}.") for own in words) for word in _tokens(model))


def _tokens(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:\.\d+)*\+?", text.lower())


def _version(text: str) -> list[tuple[int, int, str]]:
    """Its parts, so that 550.127 follows 550.90. "550", "R550" and "550.x" are the whole branch."""
    parts = re.findall(r"\d{1,18}|[a-z]+", re.sub(r"^[rv] ?(?=\d)|\.[x*]$", "", text.lower()))
    return [(1, int(part), "") if part.isdecimal() else (0, 0, part) for part in parts]
