"""The nodes that a run may use, and the limits on one job."""

from dataclasses import dataclass, field
from typing import Literal

LeftOut = Literal["not-chosen", "outage", "reserved", "held", "busy", "fewer-gpus", "unlisted"]


@dataclass(frozen=True)
class Member:
    """A node that a run could have used, as the scheduler and the site's inventory had it."""

    host: str
    left_out: LeftOut | None = None
    partition: str | None = None
    state: str | None = None  # Slurm's, such as drain+idle
    outage: str | None = None  # with Slurm's reason: "drained (bad DIMM)"
    gpus: int = 0  # its GRES
    gpus_reported: int | None = None  # if the node told Slurm that it has fewer
    gpu_type: str | None = None
    cpus: int | None = None
    memory_bytes: int | None = None
    switches: list[str] = field(default_factory=list)  # above it, its leaf first
    declared_gpus: int | None = None
    declared_ports: int | None = None
    declared_port_gbit: float | None = None
    probed_as: str | None = None  # the name that it gives itself
    went_down: list[str] = field(default_factory=list)  # the dates on which it did, under a job


@dataclass(frozen=True)
class Cluster:
    kind: Literal["local", "hosts", "slurm"]
    nodes: list[str]
    most_nodes: int  # in one job
    excluded: list[str] = field(default_factory=list)  # the scheduler must keep jobs off these
    time_limit: float | None = None
    gpus_per_node: int = 0  # to ask the scheduler for
    name: str | None = None  # the system's, unless the user gives one
    unasked_gpus: int = 0  # that Slurm gives a job with a whole node, if it asks for none
    mpi_plugins: list[str] | None = None  # srun's, if known
    members: list[Member] = field(default_factory=list)  # with those that are left out
    max_steps: int | None = None  # Slurm's MaxStepCount, of one job
