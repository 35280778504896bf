"""For each figure and table of the five documents, what a study's report must show in its place."""

from dataclasses import dataclass, field

from shakedown.document.blocks import Figure, Table

GPUS, NODES = {"gpus": (1, 2, 4, 8)}, {"nodes": (1, 2, 4, 8, 16)}
SERVER, CLUSTER = "pcie-server", "ib-cluster"
BOTH = {"system": (SERVER, CLUSTER)}
CONTAINED = {"variant": ("container", "bare-metal")}
MESSAGES = {"bytes": (1, 4096, 4 * 2**20)}


@dataclass(frozen=True)
class Counterpart:
    section: str
    kind: type
    caption: str  # a regular expression
    # Every combination of these values must be among its results. None stands for no value.
    shows: dict = field(default_factory=dict)
    columns: tuple = ()


def figure(section, caption, **shows):
    return Counterpart(section, Figure, caption, shows)


def table(section, caption, *columns, **shows):
    return Counterpart(section, Table, caption, shows, columns)


def curves(section, **shows):
    """The results, the speed-up and the efficiency, in three panels."""
    return figure(section, "scaling of", **shows)


def relative(section, **shows):
    return figure(section, "relative to their baseline", **shows)


PHOTOGRAPH = ()  # the authors add their own
HARDWARE = (table("system", "Hardware and software"),)
TOPOLOGY = (figure("system", "Topology of"),)

_CSCS = {
    "Figure 1": PHOTOGRAPH,
    "Figure 2": (*TOPOLOGY, table("topology", "is attached", "GPUDirect RDMA")),
    "Peer access": (figure("topology", "Peer access"),),
    "Figure 3": (figure("p2p", "each pair", direction=("uni", "bi"), src=(4, 5), dst=(6, 7)),),
    "Figure 4": (figure("transfer", "N copies", direction=("h2d", "d2h"), copies=(1, 2, 4, 8)),),
    "Figure 5": (table("transfer", "Copies", direction="d2d", copies=(1, 2, 4, 8)),),
    "Figure 6": (curves("nbody", precision="fp64", bodies=1024000, gpus=tuple(range(1, 9))),),
    "Figure 7": (curves("montecarlo", precision="fp64", paths=2**20, gpus=tuple(range(1, 9))),),
    "Figure 8": (
        curves("wave", scaling="weak", elements=20480, steps=1000, **GPUS),
        curves("specfem3d", **GPUS),
    ),
    "Figure 9": (
        table("wave", "ratios", socket=("near", None)),
        curves("wave", device="cpu", ranks=(1, 2, 4, 8)),
    ),
    "Figure 10": (curves("reduce", precision="fp64", communication="on", **GPUS),),
    "Figure 11": (curves("scan", precision="fp64", communication="on", **GPUS),),
    "Figure 12": (
        table("throughput", "Copies", "Of ideal", benchmark="md", device="gpu", copies=(1, 8)),
        table("energy", "ower", "Peak power", benchmark="md", meter="nvml", copies=8),
    ),
    "Stress test": (
        table("burn", "Each GPU", "Peak (°C)", "Level after"),
        figure("burn", "sensors"),
    ),
}


def _matrix(direction, memory):
    shows = {"direction": direction, "memory": memory, "core": (0, 7, 8, 15), "gpu": (0, 3, 4, 7)}
    return (figure("transfer", "each core with each GPU", **shows),)


_PROTEINS = {"dataset": ("small-protein", "large-protein")}
_BOXES = {"atoms": (93312, 997920)}
_COPIES = {"direction": ("h2d", "d2h"), "memory": ("pinned", "pageable")}
_STFC = {
    "Figure 1": TOPOLOGY,
    "Figure 2": PHOTOGRAPH,
    "Table 1": _matrix("h2d", "pageable"),
    "Table 2": _matrix("d2h", "pageable"),
    "Table 3": _matrix("h2d", "pinned"),
    "Table 4": _matrix("d2h", "pinned"),
    "Table 5": (table("transfer", "near and", "Near", "Far", **_COPIES, **BOTH),),
    "Table 6": (
        table("namd", "results", "Elapsed ", device="cpu", threads=(1, 2, 4, 8), **_PROTEINS),
        table("namd", "ratios", "Ratio", **GPUS, **_PROTEINS),
        table("gromacs", "over threads", threads=(1, 2, 4, 8), **_BOXES),
        table("gromacs", "ratios", **GPUS, **_BOXES),
    ),
    "Server against cluster": (table("gromacs", "over GPUs", gpus=4, **BOTH, **_BOXES),),
    "Linpack": (table("linpack", "results", "Efficiency", "GFLOP/s per W", n=38400, gpus=8),),
    "Figure 3": (figure("energy", "Power through one launch", benchmark="namd", gpus=8),),
    "Idle power": (table("idle", "at rest", "Without a context", "With a context"),),
    "Table 7": (
        table("energy", "GROMACS", "Time", "Mean power", "Energy", device=("cpu", "gpu"), **BOTH),
    ),
}

_DIRECT = {"variant": ("gpudirect-off", "gpudirect-on")}
_PARTICLES = (16000, 64000, 128000, 256000, 512000)
_CLUSTERS = {"system": (CLUSTER, "eth-cluster")}
_PROFILED = {"of": "md", "device": "gpu", "atoms": (16000, 512000), "nodes": (2, 16)}
_SOCKETS = {"socket": ("near", "far"), "buffer": "device", **MESSAGES}
_MELLANOX = {
    "Test clusters": HARDWARE,
    "Fabric": (table("mpi", "point to point", operation=("bibandwidth", "message_rate")),),
    "GPU-GPU latency and bandwidth": (
        figure("mpi", "message size", operation=("latency", "bandwidth"), **_DIRECT, **MESSAGES),
    ),
    "gdrcopy": (
        figure("mpi", "message size", operation="latency", variant=("gdrcopy-on", "gdrcopy-off")),
    ),
    "Benefits of GPUDirect RDMA": (
        *(curves("md", atoms=count, **_DIRECT, **NODES) for count in _PARTICLES),
        *(curves("hoomd", particles=count, **_DIRECT, **NODES) for count in _PARTICLES),
        relative("md", atoms=_PARTICLES, **_DIRECT, **NODES),
        relative("hoomd", particles=_PARTICLES, **_DIRECT, **NODES),
    ),
    "The RDMA limit": (relative("md", atoms=64000, variant="gpudirect-to-32k", **NODES),),
    "Message sizes": (figure("mpi-profile", "messages by size", metric="messages", **_PROFILED),),
    "Time in MPI": (figure("mpi-profile", "each MPI call", call="MPI_Waitall", **_PROFILED),),
    "Time by rank": (figure("mpi-profile", "each rank's", rank=(0, 1), **_PROFILED),),
    "Cluster against cluster": (
        curves("md", atoms=256000, **_CLUSTERS, **NODES),
        figure("md", "systems relative", atoms=256000, **_CLUSTERS, **NODES),
    ),
    "Host-buffer staging": tuple(
        curves("md", atoms=count, variant=("host-staged", "gpudirect-on"), **NODES)
        for count in (16000, 512000)
    ),
    "Across sockets, in a node": (figure("mpi", "message size", nodes=1, **_SOCKETS),),
    "Across sockets, between nodes": (figure("mpi", "message size", nodes=2, **_SOCKETS),),
    "Two GPUs and two adapters": (
        curves("md", variant=("one-rail", "two-rails", "site-mpi"), gpus=(4, 64)),
    ),
    "Ethernet": (curves("md", variant=("staged-tcp", "gpudirect-on"), **NODES),),
}

_STACKS = {"variant": ("mpich-tcp", "mpich"), **NODES}
_A_CLASS, _ENGINE = 5929741, 157464
_SCALI = {
    "Environment": (*HARDWARE, table("mpi", "results", operation=("latency", "bandwidth"))),
    "Figure 1": (relative("openfoam", cells=_A_CLASS, **_STACKS),),
    "Figure 2": (curves("openfoam", cells=_A_CLASS, **_STACKS),),
    "Figure 3": (curves("openfoam", cells=_A_CLASS, **_STACKS),),
    "Figure 4": (relative("openfoam", cells=_ENGINE, **_STACKS),),
    "Figure 5": (curves("openfoam", cells=_ENGINE, **_STACKS),),
    "Figure 6": (curves("openfoam", cells=_ENGINE, **_STACKS),),
    "Why Ethernet falls behind": (
        figure("mpi-profile", "by the number of nodes", of="openfoam", **_STACKS),
        figure("mpi-profile", "messages by size", of="openfoam", metric="messages"),
    ),
}

_RESNET = {"model": "resnet50", "precision": ("fp32", "fp16")}
_BY_GPUS = (curves("training", gpus=(1, 2, 3), **_RESNET),)
_BY_NODES = (curves("training", system=CLUSTER, gpus=(1, 4, 8, 16), **_RESNET),)
_CRASH = tuple(table(name, "ratios", **CONTAINED, **NODES) for name in ("lsdyna", "openfoam"))
_UP_TO_THREE = {"gpus": (1, 2, 3)}


def _modules(*systems):
    return (
        figure("stream", "of the best bandwidth", system=systems),
        table("stream", "memory modules", "Population", "Of the best", system=systems),
    )


# By the opening words of each report's title.
_DELL = {
    "Deep Learning Performance with Intel": {
        "Table 1": HARDWARE,
        "Table 2": HARDWARE,
        "Tuning": (
            figure("training", "by batch", device="cpu", batch=(32, 64, 128)),
            figure("training", "by prefetch", device="cpu", prefetch=(2, 4, 8)),
            curves("training", threads=(1, 16)),
        ),
        "Figure 1": (table("training", "ratios", device="cpu", threads=16, **BOTH),),
        "Figure 2": (curves("training", device="cpu", storage="shm", **NODES),),
        "Figure 3": (curves("training", device="cpu", storage="in-place", **NODES),),
    },
    "Deep Learning Performance on R740": {
        "Table 1": HARDWARE,
        **dict.fromkeys(["Figure 1", "Figure 2", "Figure 3"], _BY_GPUS),
    },
    "HPC Applications Performance on R740": {
        "Table 1": HARDWARE,
        "Figure 1": tuple(
            table(name, "results", "Rmax", "Efficiency", **_UP_TO_THREE)
            for name in ("hpl", "linpack")
        ),
        "Figure 2": tuple(table(name, "ratios", gpus=(None, 1, 2, 3)) for name in ("hpcg", "cg")),
        "Figure 3": tuple(
            curves(name, atoms=atoms, **_UP_TO_THREE)
            for name in ("lammps", "md")
            for atoms in (512000, 16384000)
        ),
    },
    "Performance of LS-DYNA": {
        **dict.fromkeys(["Table 1", "Table 2", "Table 3", "Table 4"], HARDWARE),
        "Figure 1": _CRASH,
        "Figure 2": (table("lsdyna", "ratios", "Verdict", **CONTAINED, **BOTH),),
    },
    "Skylake memory study": {
        "Figure 1": _modules("4-dimms", "8-dimms", CLUSTER),
        "Figure 2": _modules("small-dimms", CLUSTER),
        "Figure 3": _modules("24-dimms", CLUSTER),
        "Figure 4": _modules("16-dimms", CLUSTER),
        "Table 1": _modules("mixed-dimms"),
        "Figure 5": _modules("mixed-dimms", CLUSTER),
    },
    "Scaling Deep Learning": {
        "Figure 1": TOPOLOGY,
        "Table 1": HARDWARE,
        "Table 2": (table("training", "best of each sweep", "Best", device="gpu"),),
        "Figure 2": _BY_NODES,
        "Figure 3": _BY_NODES,
    },
    "Containerizing HPC Applications": {
        "Figure 1": (table("training", "ratios", model="inception3", device="gpu", **CONTAINED),),
        "Figure 2": tuple(
            table(name, "ratios", device="gpu", **CONTAINED, **NODES) for name in ("hpl", "linpack")
        ),
    },
    "HPC Applications Performance on V100": {
        "Table 1": (*HARDWARE, table("system", "Ceilings", "Derivation", **BOTH)),
        "Table 2": HARDWARE,
        "Table 3": (figure("p2p", "each pair", direction="uni", src=0, dst=(1, 2, 3), **BOTH),),
        "Figure 1": TOPOLOGY,
        "Figure 2": tuple(curves(name, gpus=(1, 2, 4), **BOTH) for name in ("hpl", "linpack")),
        "Figure 3": tuple(curves(name, gpus=4, **BOTH) for name in ("hpcg", "cg")),
        "Figure 4": tuple(curves(name, gpus=(1, 2, 4), **BOTH) for name in ("amber", "gromacs")),
        "Figure 5": (
            table("throughput", "Copies", benchmark=("amber", "gromacs"), copies=(1, 2, 4), **BOTH),
        ),
        "Figure 6": tuple(curves(name, atoms=512000, gpus=4, **BOTH) for name in ("lammps", "md")),
        "Figure 7": (
            figure(
                "comparison",
                "speed per GPU",
                benchmark=("hpl", "hpcg", "amber", "lammps"),
                device="gpu",
                **BOTH,
            ),
        ),
    },
}

# Of each study: its document's file, and that document's parts.
DOCUMENTS = {
    "gpu-server": ("cscs-2013-sl270s.txt", {"": _CSCS}),
    "power-affinity": ("stfc-2010-ws-tesla-x8.txt", {"": _STFC}),
    "gpudirect": ("mellanox-2015-hoomd-gpudirect.txt", {"": _MELLANOX}),
    "interconnect": ("scali-star-cd.txt", {"": _SCALI}),
    "vendor-lab": ("dell-2018-hpc-lab.txt", _DELL),
}
