"""From a variant to the settings of MPI, UCX and NCCL, and to what must then be observed."""

from dataclasses import dataclass, field, replace

from shakedown.config.cluster_settings import MpiSettings
from shakedown.config.variants import Variant
from shakedown.machine import Machine
from shakedown.machine.fabric import PORT_VARIABLES, active_compute_ports, compute_ports, ucx_name
from shakedown.plan.sizing import UnsuitableError
from shakedown.plan.types import Layout, Toolchain

_MPI_ONLY = ("gpudirect_threshold", "gdrcopy", "cuda_aware")
_ON_GPUS = ("gpudirect", *_MPI_ONLY)
_OVER_RDMA = ("gpudirect", "gpudirect_threshold", "gdrcopy", "rails")
# Each library ignores the others' variables, so one set serves any stack, the site's too.
_FORCE_UCX = {
    "OMPI_MCA_pml": "ucx",
    "OMPI_MCA_pml_ucx_tls": "any",
    "OMPI_MCA_pml_ucx_devices": "any",
    "MPIR_CVAR_CH4_NETMOD": "ucx",
}
# For ranks that each have a user namespace, and so cannot reach into their neighbours.
_WITHOUT_CMA = {"UCX_POSIX_USE_PROC_LINK": "n", "UCX_TLS": "^cma", "MPIR_CVAR_CH4_CMA_ENABLE": "0"}
# NVLS reduces in the NVSwitch whether or not peer-to-peer copies are allowed.
_WITHOUT_NVLINK = {"NCCL_P2P_DISABLE": "1", "NCCL_NVLS_ENABLE": "0"}


class FabricDownError(UnsuitableError):
    """A node has no way onto the fabric that its peers use: a fault, and no reason to skip."""


@dataclass(frozen=True)
class Communication:
    variables: dict[str, str] = field(default_factory=dict)
    transport: str | None = None  # that ranks must report: "shm", "rdma", or "tcp:INTERFACE"
    forbids_tcp: bool = False
    defaults: dict[str, str] = field(default_factory=dict)  # those that the variant did not set

    def over(self, site: dict[str, str]) -> dict[str, str]:
        """The variables with the site's, which replace our defaults but never the variant's."""
        insisted = dict(self.variables.items() - self.defaults.items())
        # These reach each rank with its ports.
        general = {name: value for name, value in site.items() if name not in PORT_VARIABLES}
        return self.variables | general | insisted


def communication_for(
    variant: Variant,
    parallel: str,
    toolchain: Toolchain,
    layout: Layout,
    machine: Machine,
    site: MpiSettings,
) -> Communication:
    """The variant's settings. Raises UnsuitableError if it cannot be honoured here."""
    _check_applies(variant, parallel, toolchain)
    if toolchain.mpi is None:
        return Communication()
    needs_fabric = layout.nodes > 1 and variant.transport != "tcp"
    if needs_fabric:
        _check_fabric(machine, site)
    _check_hardware(variant, layout, machine)
    defaults = _stack_defaults(toolchain) | (_fabric_defaults(machine) if needs_fabric else {})
    variables = dict(defaults)
    over_rdma = bool(variant.given(*_OVER_RDMA))
    transport = "rdma" if over_rdma and layout.nodes > 1 else None
    if variant.transport == "ucx" or (over_rdma and parallel == "mpi"):
        variables |= _FORCE_UCX
    elif variant.transport == "shm":
        variables |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^tcp,uct,ofi"} | _WITHOUT_NVLINK
        transport = "shm"
    elif variant.transport == "tcp":
        interface = _interface(variant, layout, machine, site)
        variables |= _over_tcp(interface, toolchain)
        transport = f"tcp:{interface}"
    if layout.rails and layout.gpus and variant.transport != "tcp":
        # Where NVLink joins nodes, it would carry the data in the port's place.
        excluded = variables.get("UCX_TLS")
        variables["UCX_TLS"] = f"{excluded},cuda_ipc" if excluded else "^cuda_ipc"
    if toolchain.device == "gpu" and (variant.given("mpi") or variant.transport == "ucx"):
        variables["SHAKEDOWN_KEEP_TO_MPI"] = "1"  # for a program that would otherwise prefer NCCL
    variables |= _gpu_settings(variant, variables.get("UCX_TLS", ""))
    forbids_tcp = needs_fabric and bool(active_compute_ports(machine)) and not site.allow_tcp
    return Communication(variables, transport, forbids_tcp, defaults)


def check_matters_in_one_node(variant: Variant) -> None:
    if asked := variant.given(*_OVER_RDMA):
        raise UnsuitableError(f"'{asked[0]}' bears only on traffic between nodes")


def between_nodes_only(communication: Communication) -> Communication:
    """The settings without UCX's shared memory, which would join nodes on one machine."""
    transports = communication.variables.get("UCX_TLS", "^cma")
    if not transports.startswith("^"):
        return communication
    return replace(
        communication, variables=communication.variables | {"UCX_TLS": f"{transports},sm"}
    )


def with_cma(communication: Communication) -> Communication:
    """The settings for containers in the host's user namespace: set-uid ones, and root's."""

    def allowed(variables: dict[str, str]) -> dict[str, str]:
        kept = dict(sorted(variables.items() - _WITHOUT_CMA.items()))
        return kept | {n: v.replace("^cma,", "^") for n, v in kept.items() if n == "UCX_TLS"}

    variables, defaults = allowed(communication.variables), allowed(communication.defaults)
    return replace(communication, variables=variables, defaults=defaults)


def _check_fabric(machine: Machine, site: MpiSettings) -> None:
    present = [nic.name for nic in machine.nics if nic.rdma]
    for name in site.ports:
        if ucx_name(name) not in map(ucx_name, present):
            raise UnsuitableError(
                f"mpi.ports names {name}, but the node's RDMA ports are: "
                + (", ".join(present) or "none")
            )
    ports = compute_ports(machine)
    if ports and not active_compute_ports(machine) and not site.allow_tcp:
        names = ", ".join(nic.name for nic in ports)
        raise FabricDownError(f"the compute fabric is down: no link on {names}")


def _fabric_defaults(machine: Machine) -> dict[str, str]:
    """Settings for other makers' RoCE, on which Open MPI would by itself take TCP."""
    others = [
        nic
        for nic in active_compute_ports(machine)
        if nic.kind == "roce" and not nic.name.startswith("mlx")
    ]
    return {"OMPI_MCA_pml_ucx_devices": "any"} if others else {}


def _check_applies(variant: Variant, parallel: str, toolchain: Toolchain) -> None:
    asked = variant.given("mpi", "transport", "rails", *_ON_GPUS)
    if asked and toolchain.mpi is None:
        raise UnsuitableError(f"the variant sets '{asked[0]}', and this benchmark has no ranks")
    if toolchain.device == "cpu" and (asked := variant.given(*_ON_GPUS)):
        raise UnsuitableError(f"the variant sets '{asked[0]}', which is about GPU memory")
    if parallel == "nccl" and (variant.given("mpi", *_MPI_ONLY) or variant.transport == "ucx"):
        raise UnsuitableError(
            "the variant is about MPI or UCX, and NCCL's data goes through neither"
        )


def _check_hardware(variant: Variant, layout: Layout, machine: Machine) -> None:
    if variant.transport == "shm" and layout.nodes > 1:
        raise UnsuitableError("shared memory does not reach another node")
    if layout.rails and variant.rails:
        raise UnsuitableError("the variant sets 'rails', and the case keeps each rank to one port")
    if variant.transport == "tcp" and any(layout.rails):
        raise UnsuitableError("TCP takes one interface, which counts as rail 0")
    if asked := variant.given(*_OVER_RDMA):
        ports = len(active_compute_ports(machine))
        if not ports:
            raise UnsuitableError(f"'{asked[0]}' needs an active RDMA port, and there is none")
        if (variant.rails or 1) > ports:
            raise UnsuitableError(
                f"{variant.rails} rails need as many RDMA ports; {ports} is active"
            )
    drivers = set(machine.rdma_drivers)
    if (variant.gpudirect or variant.gpudirect_threshold) and not drivers - {"gdrdrv"}:
        raise UnsuitableError("GPUDirect RDMA needs nvidia_peermem, or the open driver's DMA-BUF")
    if variant.gdrcopy and "gdrdrv" not in drivers:
        raise UnsuitableError("gdrcopy needs the gdrdrv kernel module, which is not loaded")


def _stack_defaults(toolchain: Toolchain) -> dict[str, str]:
    variables: dict[str, str] = {}
    if toolchain.mpi != "site" or toolchain.runtime == "container":
        # An image's PMIx has no munge, and its shared-memory store may not match the site's.
        variables |= {"PMIX_MCA_psec": "native", "PMIX_MCA_gds": "hash"}
    if toolchain.runtime == "container":
        variables |= _WITHOUT_CMA
    if toolchain.device == "gpu" and toolchain.mpi != "site":
        # Our Open MPI has CUDA built in but off. One without it crashes when told to use it.
        variables |= {"OMPI_MCA_opal_cuda_support": "true", "UCX_MEMTYPE_CACHE": "n"}
    return variables


def _interface(variant: Variant, layout: Layout, machine: Machine, site: MpiSettings) -> str:
    wanted = variant.interface or "ethernet"
    if layout.nodes == 1 and wanted == "ethernet":
        return "lo"  # within a node, TCP never reaches an adapter
    if layout.nodes == 1:
        raise UnsuitableError(f"within one node, TCP does not go over {wanted}")
    usable = [nic for nic in machine.nics if nic.active and nic.routed and not nic.rdma]
    named = {"ethernet": site.ethernet, "ipoib": site.ipoib}
    if wanted in named:
        usable = [nic for nic in usable if nic.kind == wanted and named[wanted] in (None, nic.name)]
    else:
        usable = [nic for nic in usable if nic.name == wanted]
    if not usable:
        which = " ".join(filter(None, [wanted, "interface", named.get(wanted)]))
        raise UnsuitableError(f"there is no {which} that is up and has an address")
    adapters = {nic.pci_address for nic in machine.nics if nic.compute}
    on_fabric = [nic for nic in usable if nic.kind == "ipoib" and nic.pci_address in adapters]
    return max(on_fabric or usable, key=lambda nic: nic.speed_gbit or 0).name


def _over_tcp(interface: str, toolchain: Toolchain) -> dict[str, str]:
    return {
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "tcp,self",
        "OMPI_MCA_btl_tcp_if_include": interface,
        "OMPI_MCA_coll": "^ucc,hcoll,sm",
        "MPIR_CVAR_NOLOCAL": "1",
        "MPIR_CVAR_CH4_NETMOD": "ofi",
        "FI_PROVIDER": "tcp",
        "FI_TCP_IFACE": interface,
        "UCX_TLS": "tcp,self,cuda_copy" if toolchain.device == "gpu" else "tcp,self",
        "UCX_NET_DEVICES": interface,
        "GLOO_SOCKET_IFNAME": interface,
        "NCCL_NET": "Socket",
        "NCCL_SOCKET_IFNAME": f"={interface}",
        "NCCL_SHM_DISABLE": "1",
    } | _WITHOUT_NVLINK


def _gpu_settings(variant: Variant, excluded_transports: str) -> dict[str, str]:
    variables = {}
    if variant.gpudirect is not None or variant.gpudirect_threshold:
        on = variant.gpudirect is not False
        variables["UCX_IB_GPU_DIRECT_RDMA"] = "yes" if on else "no"  # "yes" fails if it cannot
        variables["NCCL_NET_GDR_LEVEL"] = "SYS" if on else "LOC"
    if variant.gpudirect_threshold:
        # Larger messages are pipelined through the host. Only UCX's older protocols read this.
        variables["UCX_RNDV_PIPELINE_SEND_THRESH"] = str(variant.gpudirect_threshold)
        variables["UCX_PROTO_ENABLE"] = "n"
    if variant.gdrcopy is False:
        variables["UCX_TLS"] = (
            f"{excluded_transports},gdr_copy" if excluded_transports else "^gdr_copy"
        )
    if variant.rails:
        variables["UCX_MAX_RNDV_RAILS"] = str(variant.rails)
    if variant.cuda_aware is not None or variant.given(*_ON_GPUS):
        variables["SHAKEDOWN_GPU_ROUTE"] = "staged" if variant.cuda_aware is False else "direct"
    return variables
