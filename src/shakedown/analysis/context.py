"""What every analysis needs beside its results: the reader's choices, and the hardware."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from shakedown.analysis.ceilings import Ceiling, ceiling_of
from shakedown.analysis.topology import PeerAccess, driver_answers, peer_access
from shakedown.config.catalogue import Catalogue, catalogue_of
from shakedown.config.report_options import DeclaredNode
from shakedown.machine import Machine
from shakedown.machine.fabric import compute_ports
from shakedown.model import Scalar
from shakedown.model.dataset import Dataset, Result


@dataclass(frozen=True)
class AnalysisOptions:
    margin: float = 0.02  # a smaller relative difference counts as none
    baseline: str | None = None  # a system, or a configuration
    baseline_variant: str | None = None
    group_by: str | None = None
    gpu_links: Mapping[str, Ceiling] = field(default_factory=dict)  # all of one GPU's, by system
    names: Mapping[str, str] = field(default_factory=dict)  # for display, by the stored name
    systems: Mapping[str, DeclaredNode] = field(default_factory=dict)
    currency: str | None = None
    # The configurations whose unbalanced memory a report takes for an experiment. No verdict does.
    memory_study: frozenset[str] = frozenset()


class Context:
    def __init__(self, dataset: Dataset, options: AnalysisOptions) -> None:
        self.dataset = dataset
        self.options = options
        self.margin = options.margin
        self._machines: dict[tuple[str, str | None], Machine | None] = {}
        self._access: dict[tuple[str, str], PeerAccess | None] = {}
        self.remembered: dict[object, Any] = {}  # see computed_once
        self.configurations = list(dict.fromkeys(row.configuration for row in dataset.results))

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.dataset.runs.values())

    def machine(self, result: Result) -> Machine | None:
        place = result.run, result.host
        if place not in self._machines:
            machine = self.dataset.machine_of(result)
            self._machines[place] = machine and _with_marked_ports(machine)
        return self._machines[place]

    def ceiling(self, result: Result) -> Ceiling | None:
        return ceiling_of(result, self.machine(result))

    def peer_access(self, configuration: str, node: Machine) -> PeerAccess | None:
        """The node's peer access, by the driver's answers where its pairs were measured."""
        if (configuration, node.host) not in self._access:
            rows = (
                row
                for row in self.dataset.results
                if "peer_capable" in row.resolved
                and row.configuration == configuration
                and row.host in (None, node.host)
            )
            self._access[configuration, node.host] = peer_access(node, driver_answers(rows))
        return self._access[configuration, node.host]

    def bounded(self, result: Result) -> Result:
        """The metric to hold against a ceiling: a scan quotes its input, but moves twice that."""
        if result.ceiling_kind:
            return result
        return self._bounded.get((result.run, result.case_id, result.unit), result)

    @cached_property
    def _bounded(self) -> dict[tuple[str, str, str], Result]:
        rows = (row for row in self.dataset.results if row.ceiling_kind and row.value)
        return {(row.run, row.case_id, row.unit): row for row in rows}

    def throttled_under_stress(self, result: Result) -> bool:
        """Whether the stress test saw this very GPU throttled."""
        return (result.run, result.host, result.params.get("gpu")) in self._throttled

    @cached_property
    def _throttled(self) -> set[Hashable]:
        return {
            (row.run, row.host, row.params["gpu"])
            for row in self.dataset.results
            if row.quantity == "throttled_share" and row.value and "gpu" in row.params
        }

    def tried_other_cores(self, result: Result) -> bool:
        return len(self._cores.get(_device(result), ())) > 1

    @cached_property
    def _cores(self) -> dict[Hashable, set[Scalar]]:
        cores = defaultdict(set)
        for row in self.dataset.results:
            if "core" in row.params:
                cores[_device(row)].add(row.params["core"])
        return dict(cores)

    def is_baseline(self, result: Result) -> bool:
        return self.options.baseline in (result.system, result.configuration)

    def group(self, result: Result) -> str | None:
        """The value of the label that systems are grouped by; a table gives it as a column."""
        label = self.options.group_by or ""
        value = result.labels.get(label, result.params.get(label))
        return None if value is None else str(value)


def _with_marked_ports(machine: Machine) -> Machine:
    """The node with its compute ports marked, or each link's ceiling would work them out again."""
    ports = compute_ports(machine)
    nics = [replace(nic, compute=nic in ports) if nic.rdma else nic for nic in machine.nics]
    return replace(machine, nics=nics)


def _device(result: Result) -> Hashable:
    return result.configuration, result.benchmark, result.host, result.params.get("gpu")
