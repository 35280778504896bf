"""What is known about one node. Any fact may be unknown, and is then None or empty."""

from dataclasses import asdict, dataclass, field

from shakedown.core.files import digest_of
from shakedown.machine.readings import Diagnostic, Reading


@dataclass(frozen=True)
class Core:
    cpus: list[int]  # its hardware threads, as the kernel numbers them
    socket: int = 0
    numa: int = 0


@dataclass(frozen=True)
class Cache:
    """One instance of a data or unified cache."""

    level: int
    size_bytes: int
    cpus: list[int]


@dataclass(frozen=True)
class Cpu:
    model: str | None = None
    vendor: str | None = None
    architecture: str | None = None
    family: int | None = None
    model_number: int | None = None
    features: list[str] = field(default_factory=list)
    cores: list[Core] = field(default_factory=list)
    caches: list[Cache] = field(default_factory=list)
    nominal_mhz: float | None = None
    max_mhz: float | None = None
    governor: str | None = None

    @property
    def sockets(self) -> int:
        return len({core.socket for core in self.cores})


@dataclass(frozen=True)
class NumaNode:
    index: int
    cpus: list[int]
    memory_bytes: int | None = None


@dataclass(frozen=True)
class Dimm:
    """One memory slot; an empty one has size 0."""

    slot: str
    size_bytes: int
    socket: int | None = None
    channel: str | None = None
    kind: str | None = None
    speed_mts: float | None = None
    ranks: int | None = None


@dataclass(frozen=True)
class PcieLink:
    generation: int | None = None  # the fastest that both card and slot allow
    width: int | None = None  # the lanes in use
    max_generation: int | None = None  # what the card could do
    max_width: int | None = None


@dataclass(frozen=True)
class Gpu:
    index: int
    name: str | None = None
    uuid: str | None = None
    serial: str | None = None  # as printed on the board
    pci_address: str | None = None
    compute_capability: str | None = None
    multiprocessors: int | None = None
    memory_bytes: int | None = None
    memory_bus_bits: int | None = None
    max_memory_mhz: float | None = None
    max_sm_mhz: float | None = None
    ecc: bool | None = None
    mig: bool | None = None
    power_limit_w: float | None = None  # as enforced
    default_power_limit_w: float | None = None
    power_draw_w: float | None = None  # at the moment of an imported description
    vbios: str | None = None
    pcie: PcieLink = PcieLink()
    uplink: PcieLink = PcieLink()  # the slowest between its switches and the root port, if any
    coherent_host_link: bool = False  # NVLink-C2C, so PCIe does not bound host transfers
    numa: int | None = None
    near_cpus: list[int] = field(default_factory=list)

    @property
    def memory_gbs(self) -> float | None:
        """The memory's peak bandwidth, at two transfers a clock."""
        bits, mhz = self.memory_bus_bits, self.max_memory_mhz
        return bits / 8 * mhz * 2 / 1000 if bits and mhz else None


@dataclass(frozen=True)
class Nic:
    name: str
    kind: str | None = None  # ethernet, infiniband, ipoib or roce
    rdma: bool = False
    active: bool | None = None
    speed_gbit: float | None = None
    driver: str | None = None
    pci_address: str | None = None
    numa: int | None = None
    routed: bool | None = None  # it has an IP address
    model: str | None = None  # its PCI vendor and device, such as 15B3:1021
    firmware: str | None = None
    board: str | None = None  # the adapter's PSID: like boards take like firmware
    subnet: str | None = None  # InfiniBand's subnet prefix, and the LID of the subnet's manager
    switch_gpus: list[str] = field(default_factory=list)  # on its PCIe switch, by PCI address
    compute: bool | None = None  # a run took this RDMA port for part of the compute fabric
    rail: int | None = None  # and paired it with the other nodes' ports of this number


_GPU_LABELS = ("serial", "default_power_limit_w", "uplink")  # they follow from its UUID and slot
# A subnet's manager can move, and a port's role follows from the site and the other nodes.
_PORT_HARDWARE = "name kind rdma active speed_gbit driver pci_address numa routed".split()  # noqa: SIM905


@dataclass(frozen=True)
class NcclFile:
    """A file that NCCL reads on a node."""

    path: str
    role: str  # conf, or the variable that names it
    digest: str
    settings: dict[str, str | None] = field(default_factory=dict)  # None: the value is withheld


@dataclass(frozen=True)
class DeclaredDimms:
    """A node's memory modules, all sockets together."""

    count: int
    channels: int
    speed_mts: float
    size_gb: float | None = None
    kind: str | None = None
    ranks: int | None = None


@dataclass(frozen=True)
class Declared:
    """What the site file states and no probe has checked."""

    bios: dict[str, str] = field(default_factory=dict)
    dimms: DeclaredDimms | None = None
    peaks: dict[str, float] = field(default_factory=dict)  # GB/s or GFLOP/s, keyed as PEAK_UNITS
    gpu_power_limit_w: float | None = None  # a cap that is there on purpose
    notes: dict[str, str] = field(default_factory=dict)


PEAK_UNITS = {
    **dict.fromkeys(["cpu_memory", "gpu_memory", "host_link"], "GB/s"),
    **dict.fromkeys(["cpu_fp64", "cpu_fp32"], "GFLOP/s"),
    **dict.fromkeys(["gpu_fp64", "gpu_fp32", "gpu_tf32", "gpu_fp16", "gpu_bf16"], "GFLOP/s"),
    **dict.fromkeys(["gpu_fp8", "gpu_int8"], "GFLOP/s"),
}


@dataclass(frozen=True)
class Machine:
    host: str
    source: str = "probe"  # or the program whose output was imported
    product: str | None = None
    bios_version: str | None = None
    os: str | None = None
    kernel: str | None = None
    virtual: bool | None = None
    boot_id: str | None = None  # the same for nodes that are containers on one machine
    cpu: Cpu = Cpu()
    allowed_cpus: list[int] = field(default_factory=list)
    memory_bytes: int | None = None
    allowed_memory_bytes: int | None = None  # if the job's cgroup allows less
    limits: dict[str, int] = field(default_factory=dict)  # finite ones, by prlimit's names
    huge_pages: str | None = None
    numa: list[NumaNode] = field(default_factory=list)
    dimms: list[Dimm] = field(default_factory=list)
    gpus: list[Gpu] = field(default_factory=list)
    gpu_driver: str | None = None
    cuda_driver: str | None = None
    gpu_problem: str | None = None  # why GPUs that seem to be there could not be probed
    gpus_allowed: int | None = None  # how many CUDA_VISIBLE_DEVICES names, if it is set
    nics: list[Nic] = field(default_factory=list)
    # What lets an adapter or the CPU reach GPU memory: nvidia_peermem, dma-buf, gdrdrv.
    rdma_drivers: list[str] = field(default_factory=list)
    nccl_files: list[NcclFile] = field(default_factory=list)
    # The site's own UCX_NET_DEVICES and NCCL_IB_HCA on this node, wherever it sets them.
    port_variables: dict[str, str] = field(default_factory=dict)
    # How devices ("GPU0", "mlx5_0") reach each other, in nvidia-smi's terms: NV18, PIX, SYS.
    links: dict[str, dict[str, str]] = field(default_factory=dict)
    declared: Declared = Declared()
    readings: list[Reading] = field(default_factory=list)  # during its run, oldest first
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @property
    def is_probed(self) -> bool:
        """Whether a probe saw it. `source` then also lists the programs that the probe asked."""
        return self.source.startswith("probe")

    @property
    def usable_cores(self) -> list[Core]:
        """The cores that this job may run on."""
        allowed = set(self.allowed_cpus)
        trimmed = (
            Core([cpu for cpu in core.cpus if cpu in allowed], core.socket, core.numa)
            for core in self.cpu.cores
        )
        return [core for core in trimmed if core.cpus]

    @property
    def usable_memory_bytes(self) -> int | None:
        """The memory that this job may use."""
        return self.allowed_memory_bytes or self.memory_bytes

    def fingerprint(self) -> str:
        """Changes with the hardware, its settings or the driver, but not with a reboot."""
        cpu = asdict(self.cpu) | {"nominal_mhz": None}
        # Usable memory varies by a few pages from boot to boot.
        memory_gib = round((self.memory_bytes or 0) / 2**30)
        numa = [node.cpus for node in self.numa]
        gpus = [{k: v for k, v in asdict(gpu).items() if k not in _GPU_LABELS} for gpu in self.gpus]
        fabric = [{n: getattr(nic, n) for n in _PORT_HARDWARE} for nic in self.nics if nic.rdma]
        software = [self.kernel, self.bios_version, self.gpu_driver, self.huge_pages]
        software += self.rdma_drivers
        software += [file.digest for file in self.nccl_files]
        software += [f"{name}={value}" for name, value in sorted(self.port_variables.items())]
        return digest_of(
            [self.host, cpu, self.allowed_cpus, memory_gib, numa, gpus, fabric, software]
        )
