"""The table of each system's hardware and software."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.dimms import Population, population_of
from shakedown.core.wording import counted, joined, listing, size, with_detail
from shakedown.document.blocks import Table, table
from shakedown.document.hardware import modules_text
from shakedown.document.hardware_names import declared_hardware
from shakedown.document.results import quantity
from shakedown.machine import PEAK_UNITS, Gpu, Machine, Nic
from shakedown.machine.merging import is_from_logs
from shakedown.model.dataset import configuration_name
from shakedown.topics.base import Evaluation

_Fact = tuple[str, bool]  # its name, and whether it is declared and not probed


def _tally(descriptions: Iterable[str]) -> str:
    counts = Counter(filter(None, descriptions))
    return "; ".join(f"{count} × {text}" for text, count in counts.items())


def _given(pattern: str, value: object) -> str:
    """The value in these words, or "" if it is unknown."""
    return pattern.format(value) if value else ""


def _cpu_facts(node: Machine) -> dict[str, str]:
    cpu, allowed, cores = node.cpu, len(node.usable_cores), len(node.cpu.cores)
    threads = sum(len(core.cpus) for core in cpu.cores)
    levels = grouped((cache for cache in cpu.caches if cache.level > 1), lambda cache: cache.level)
    caches = {level: sum(cache.size_bytes for cache in levels[level]) for level in sorted(levels)}
    return {
        "Processor": joined(cpu.model, cpu.architecture),
        "Cores": joined(
            f"{cores} in {counted(cpu.sockets, 'socket')}" if cores else "",
            counted(threads, "hardware thread") if threads > cores else "",
            counted(len(node.numa), "NUMA node") if node.numa else "",
            f"{allowed} allowed to the job" if 0 < allowed < cores else "",
        ),
        "Clock": joined(
            _given("{:.0f} MHz nominal", cpu.nominal_mhz),
            _given("{:.0f} MHz top", cpu.max_mhz),
            _given("governor {}", cpu.governor),
        ),
        "Caches, in all": ", ".join(
            f"L{at} {size(total, binary=True)}" for at, total in caches.items()
        ),
    }


def _gpu_model(gpu: Gpu) -> str:
    return joined(
        gpu.name or "model unknown",
        size(gpu.memory_bytes, binary=True) if gpu.memory_bytes else "",
        _given("{} SMs", gpu.multiprocessors),
        _given("compute capability {}", gpu.compute_capability),
    )


def _gpu_settings(gpu: Gpu) -> str:
    return joined(
        _given("SM clock up to {:g} MHz", gpu.max_sm_mhz),
        _given("memory {:g} MHz", gpu.max_memory_mhz),
        _given("power limit {:g} W", gpu.power_limit_w),
        {True: "ECC on", False: "ECC off", None: ""}[gpu.ecc],
        "MIG on" if gpu.mig else "",
    )


def _adapter(nic: Nic) -> str:
    speed = _given("{:g} Gbit/s", nic.speed_gbit)
    return joined(nic.kind or "adapter", speed, "RDMA" if nic.rdma else "")


def _modules(node: Machine, population: Population | None) -> str:
    module = next((dimm for dimm in node.dimms if dimm.size_bytes), node.declared.dimms)
    if not (population and module):
        return ""
    speed = _given("{:g} MT/s", module.speed_mts)
    ranks = counted(module.ranks, "rank") if module.ranks else ""
    return joined(modules_text(population), module.kind, speed, ranks)


def _facts(nodes: list[Machine]) -> dict[_Fact, str]:
    node = nodes[0]
    declared, population = node.declared, population_of(node)
    memory = size(node.memory_bytes, binary=True) if node.memory_bytes else ""
    links = (gpu.pcie for gpu in node.gpus if gpu.pcie.width)
    peaks = (
        f"{name.replace('_', ' ')} {quantity(value, PEAK_UNITS.get(name, ''))}"
        for name, value in declared.peaks.items()
    )
    in_logs = " in the logs" if is_from_logs(node) else ""  # there may be more
    hosts = listing((one.host for one in nodes), 3)
    facts = {
        # A drained node has no description.
        f"Nodes{in_logs or ' described'}": f"{len(nodes):,} ({hosts})" if node.host else "",
        "Product": joined(node.product, "virtual machine" if node.virtual else ""),
        **_cpu_facts(node),
        "Memory": joined(memory, _given("transparent huge pages: {}", node.huge_pages)),
        "DIMMs": _modules(node, population),
        f"GPUs{in_logs}": _tally(map(_gpu_model, node.gpus)),
        "GPU settings": _tally(map(_gpu_settings, node.gpus)),
        "GPU host link": _tally(f"PCIe {_given('Gen{} ', x.generation)}x{x.width}" for x in links),
        "GPU driver": joined(node.gpu_driver, _given("CUDA {}", node.cuda_driver)),
        "Network": _tally(_adapter(nic) for nic in node.nics if nic.active is not False),
        "Operating system": joined(node.os, _given("kernel {}", node.kernel)),
        "BIOS": node.bios_version or "",
    }
    stated = {"BIOS settings": "; ".join(f"{k}: {v}" for k, v in declared.bios.items())}
    stated |= {"Peaks": "; ".join(peaks)} | declared.notes
    also_stated = {"DIMMs"} if population and population.declared else set()
    return (
        {(name, name in also_stated): text for name, text in facts.items()}
        | {(name, True): text for name, text in stated.items()}
        | {("Described by", False): node.source}
    )


def facts_table(names: list[str], context: Evaluation) -> Table:
    columns = {
        name: {("Hardware", True): declared_hardware(context, name) or ""}
        | (_facts(context.systems[name]) if name in context.systems else {})
        for name in names
    }
    dataset = context.dataset
    for item in dataset.runs.values():
        if item.labels and (name := configuration_name(item.system, item.labels)) in columns:
            labels = "; ".join(f"{key} = {value}" for key, value in item.labels.items())
            columns[name] = {("Labels", False): labels} | columns[name]
    builds = {(row.configuration, row.run, row.build) for row in dataset.results if row.build}
    versions: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for system, run, build in sorted(builds):
        if system in columns and (info := dataset.runs[run].builds.get(build or "")):
            for name, version in info.software.items():
                versions[system, name][version] = None
                columns[system][name, False] = joined(*versions[system, name])
    every = dict.fromkeys(fact for facts in columns.values() for fact in facts)
    shown = [fact for fact in every if any(facts.get(fact) for facts in columns.values())]
    records = [
        {" ": with_detail(fact[0], "declared" if fact[1] else "")}
        | {context.name(name): facts.get(fact, "") for name, facts in columns.items()}
        for fact in shown
    ]
    caption = "Hardware and software of one node."
    if any(is_declared for _, is_declared in shown):
        caption += " Declared facts are the owners' own statement, which no probe has checked."
    return table(caption, records)
