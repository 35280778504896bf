"""What differs between the machines, the software and the settings behind two sets of results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from shakedown.analysis.dimms import population_of
from shakedown.core.wording import counted, digits
from shakedown.document.hardware import modules_text
from shakedown.machine import Gpu, Machine
from shakedown.model.dataset import Dataset, Result

Area = Literal["machine", "software", "settings"]
UNKNOWN = "unknown"
_CHECKSUM_DIGITS = 12


@dataclass(frozen=True)
class Difference:
    area: Area
    fact: str
    baseline: list[str]  # several where the nodes, GPUs or programs of a side differ
    candidate: list[str]

    @property
    def is_checksum(self) -> bool:
        return self.fact in ("Image", "Lock", "Binary", "Source revision")


def _amount(value: float | None, unit: str) -> str | None:
    return f"{digits(value, 4)} {unit}" if value else None


def _gib(count: int | None) -> str | None:
    # Usable memory varies by a few pages from boot to boot.
    return _amount(round((count or 0) / 2**30), "GiB")


def _switch(value: bool | None) -> str | None:
    return None if value is None else "on" if value else "off"


def _tally(items: Iterable[object]) -> str | None:
    counts = Counter(str(item) for item in items if item)
    return ", ".join(f"{count} × {item}" for item, count in sorted(counts.items())) or None


def _probed(node: Machine, otherwise: str) -> str | None:
    """Only a probe can say that something is absent."""
    return otherwise if node.is_probed else None


_OF_NODES: dict[str, Callable[[Machine], object]] = {
    "Product": lambda node: node.product,
    "Virtual machine": lambda node: None if node.virtual is None else ("no", "yes")[node.virtual],
    "BIOS": lambda node: node.bios_version,
    "Processor": lambda node: node.cpu.model,
    "Cores": lambda node: len(node.cpu.cores) or None,
    "Hardware threads": lambda node: sum(len(core.cpus) for core in node.cpu.cores) or None,
    "Cores allowed to the job": lambda node: len(node.usable_cores) or None,
    "NUMA nodes": lambda node: len(node.numa) or None,
    "CPU top clock": lambda node: _amount(node.cpu.max_mhz, "MHz"),
    "CPU governor": lambda node: node.cpu.governor,
    "Memory": lambda node: _gib(node.memory_bytes),
    "DIMMs": lambda node: (population := population_of(node)) and modules_text(population),
    "DIMM speed": lambda node: _amount(
        node.declared.dimms.speed_mts
        if node.declared.dimms
        else min((dimm.speed_mts for dimm in node.dimms if dimm.speed_mts), default=None),
        "MT/s",
    ),
    "Transparent huge pages": lambda node: node.huge_pages,
    "GPUs": lambda node: _tally(gpu.name for gpu in node.gpus) or _probed(node, "none"),
    "GPU probe": lambda node: node.gpu_problem or _probed(node, "no problem"),
    "Paths between GPUs": lambda node: _tally(
        path
        for one, paths in node.links.items()
        for other, path in paths.items()
        if one < other and one.startswith("GPU") and other.startswith("GPU")
    ),
    "Active RDMA ports": lambda node: (
        _tally(
            " ".join(filter(None, [nic.kind or "port", _amount(nic.speed_gbit, "Gbit/s")]))
            for nic in node.nics
            if nic.rdma and nic.active is not False
        )
        or _probed(node, "none")
    ),
}
_OF_GPUS: dict[str, Callable[[Gpu], object]] = {
    "GPU memory": lambda gpu: _gib(gpu.memory_bytes),
    "GPU top clock": lambda gpu: _amount(gpu.max_sm_mhz, "MHz"),
    "GPU memory clock": lambda gpu: _amount(gpu.max_memory_mhz, "MHz"),
    "GPU power limit": lambda gpu: _amount(gpu.power_limit_w, "W"),
    "GPU ECC": lambda gpu: _switch(gpu.ecc),
    "GPU MIG": lambda gpu: _switch(gpu.mig),
    "GPU VBIOS": lambda gpu: gpu.vbios,
    "GPU PCIe generation": lambda gpu: gpu.pcie.generation,
    "GPU PCIe lanes": lambda gpu: gpu.pcie.width,
}
_SYSTEM_SOFTWARE: dict[str, Callable[[Machine], object]] = {
    "GPU driver": lambda node: node.gpu_driver,
    "CUDA driver": lambda node: node.cuda_driver,
    "GPUDirect drivers": lambda node: ", ".join(node.rdma_drivers) or _probed(node, "none"),
    "Operating system": lambda node: node.os,
    "Kernel": lambda node: node.kernel,
}
# What a launch reported of itself.
_RESOLVED = {
    "mpi": "MPI library",
    "nccl": "NCCL library",
    "blas": "BLAS library",
    "shape": "Shape of the matrix product",
    "algorithm": "cuBLAS algorithm",
    "transport": "Transport",
    "fabric": "Fabric",
    "cuda_aware": "CUDA-aware MPI",
    "gpu_route": "Route of GPU buffers",
    "runtime": "Runtime",
}
_Fact = tuple[Area, str]


def differences(
    before: Dataset, after: Dataset, pairs: list[tuple[Result, Result]]
) -> list[Difference]:
    """The machines as wholes; the software case by case, so that like is set against like."""
    baseline_nodes = _nodes(before, (baseline for baseline, _ in pairs))
    candidate_nodes = _nodes(after, (candidate for _, candidate in pairs))
    found = (
        list(_of_machines(baseline_nodes, candidate_nodes))
        if baseline_nodes and candidate_nodes
        else []
    )
    if bool(baseline_nodes) != bool(candidate_nodes):
        described = [
            ["described" if nodes else UNKNOWN] for nodes in (baseline_nodes, candidate_nodes)
        ]
        found.append(Difference("machine", "Hardware", *described))
    return found + _of_software(before, after, pairs)


def _nodes(dataset: Dataset, rows: Iterable[Result]) -> list[Machine]:
    """Once each, unless the node changed between the runs."""
    places = {(row.run, row.host): row for row in rows}
    nodes = filter(None, map(dataset.machine_of, places.values()))
    return list({(node.host, repr(_facts([node]))): node for node in nodes}.values())


def _facts(nodes: list[Machine]) -> dict[_Fact, Counter[str]]:
    facts: dict[_Fact, Counter[str]] = defaultdict(Counter)

    def add(area: Area, readers: dict[str, Callable[[Any], object]], things: list[Any]) -> None:
        for fact, read in readers.items():
            values = (read(thing) for thing in things)
            facts[area, fact].update(str(value) for value in values if value is not None)

    add("machine", _OF_NODES, nodes)
    add("machine", _OF_GPUS, [gpu for node in nodes for gpu in node.gpus])
    add("software", _SYSTEM_SOFTWARE, nodes)
    for node in nodes:
        for name, value in (node.declared.bios | node.declared.notes).items():
            facts["settings", f"{name} (declared)"][value] += 1
    return facts


def _of_machines(
    baseline_nodes: list[Machine], candidate_nodes: list[Machine]
) -> Iterator[Difference]:
    hosts = [
        sorted({node.host for node in nodes if node.host})
        for nodes in (baseline_nodes, candidate_nodes)
    ]
    if hosts[0] != hosts[1] and all(hosts):
        yield Difference("machine", "Nodes", *hosts)
    both_have_gpus = all(
        any(node.gpus for node in nodes) for nodes in (baseline_nodes, candidate_nodes)
    )
    before, after = _facts(baseline_nodes), _facts(candidate_nodes)
    for area, fact in before | after:
        old, new = before[area, fact], after[area, fact]
        is_same = old == new or (len(old) == 1 and old.keys() == new.keys())
        if not is_same and (both_have_gpus or fact not in _OF_GPUS):
            noun = "GPU" if fact in _OF_GPUS else "node"
            yield Difference(area, fact, _shares(old, noun), _shares(new, noun))


def _shares(counts: Counter[str], noun: str) -> list[str]:
    if len(counts) < 2:
        return list(counts) or [UNKNOWN]
    return [f"{value} ({counted(count, noun)})" for value, count in counts.most_common()]


def _of_software(
    before: Dataset, after: Dataset, pairs: list[tuple[Result, Result]]
) -> list[Difference]:
    def source(row: Result) -> object:
        return row.run, row.build, row.program, *map(row.resolved.get, _RESOLVED)

    changed: dict[_Fact, tuple[dict[str, None], dict[str, None]]] = defaultdict(lambda: ({}, {}))
    # A case that never ran has no software.
    launched = (pair for pair in pairs if all(row.status != "skipped" for row in pair))
    for baseline, candidate in {(source(a), source(b)): (a, b) for a, b in launched}.values():
        old, new = _software(before, baseline), _software(after, candidate)
        same_origin = before.runs[baseline.run].origin == after.runs[candidate.run].origin
        for fact in old | new:
            absent = UNKNOWN if fact[0] == "software" else "not set"
            if old.get(fact) != new.get(fact) and (same_origin or (fact in old and fact in new)):
                changed[fact][0][old.get(fact, absent)] = None
                changed[fact][1][new.get(fact, absent)] = None
    return [
        Difference(*fact, list(old), list(new))
        for fact, (old, new) in sorted(changed.items(), key=lambda item: item[0][0] == "settings")
    ]


def _software(dataset: Dataset, row: Result) -> dict[_Fact, str]:
    run = dataset.runs[row.run]
    software: dict[str, object] = {"Origin": run.origin, "Program": row.program}
    software |= {fact: row.resolved.get(name) for name, fact in _RESOLVED.items()}
    if build := run.builds.get(row.build or ""):
        checksums = {
            "Image": build.image_sha256,
            "Lock": build.lock_sha256,
            "Binary": build.binary_sha256,
        }
        software |= build.software | {"Build target": build.target}
        software |= {"Container program": build.container or "none"}
        software |= {
            name: (digest or "none")[:_CHECKSUM_DIGITS] for name, digest in checksums.items()
        }
    software |= {"Shakedown": run.version, "Source revision": run.revision}
    settings: dict[str, object] = {f"Label {name}": value for name, value in run.labels.items()}
    settings |= {f"Variable {name}": value for name, value in run.site.get("env", {}).items()}
    settings["Modules"] = ", ".join(run.site.get("modules", []))
    areas: dict[Area, dict[str, object]] = {"software": software, "settings": settings}
    return {
        (area, fact): str(value)
        for area, facts in areas.items()
        for fact, value in facts.items()
        if value not in (None, "")
    }
