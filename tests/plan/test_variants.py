"""A variant runs as its name says, or is skipped."""

from dataclasses import replace

import pytest

from shakedown.measure.assignments import communication_of
from shakedown.plan.communication import with_cma
from shakedown.plan.planner import make_plan
from support.machines import ETHERNET, IPOIB, LOCAL, experiment, partition, server, setup_of

ETHERNET_ONLY = server(ports=0)
ONE_PORT = server(ports=1)
NO_PEER_MEMORY = replace(server(), rdma_drivers=[])
IPOIB_ONLY = replace(server(), nics=[IPOIB, replace(ETHERNET, routed=False)])


@pytest.fixture
def outcome(tmp_path):
    """The case's communication, or why it is skipped."""

    def of(variant, machine=None, params="device: gpu, nodes: 2", benchmark="mpi", **options):
        setup = setup_of(tmp_path, experiment(benchmark, params, variants=variant), **options)
        plan = make_plan(setup, machine or server(), partition(2))
        if not plan.groups:
            return plan.skipped[0].reason
        return communication_of(plan.groups[0], plan.machine, setup)

    return of


@pytest.mark.parametrize(
    ("variant", "circumstances", "reason"),
    [
        ("gpudirect-on", {"machine": ETHERNET_ONLY}, "needs an active RDMA port"),
        ("gpudirect-off", {"machine": ETHERNET_ONLY}, "needs an active RDMA port"),
        ("gpudirect-on", {"machine": NO_PEER_MEMORY}, "needs nvidia_peermem"),
        ("gpudirect-to-32k", {"machine": NO_PEER_MEMORY}, "needs nvidia_peermem"),
        ("gpudirect-on", {"params": "device: gpu, nodes: 1"}, "only on traffic between nodes"),
        ("gpudirect-on", {"params": "device: cpu, nodes: 2"}, "about GPU memory"),
        ("gdrcopy-on", {}, "gdrdrv"),
        ("two-rails", {"machine": ONE_PORT}, "2 rails need as many RDMA ports"),
        ("ipoib", {"machine": ETHERNET_ONLY}, "no ipoib interface"),
        ("tcp", {"machine": IPOIB_ONLY}, "no ethernet interface"),
        ("tcp", {"site": "mpi: {ethernet: ib0}"}, "no ethernet interface ib0"),
        ("shm", {}, "does not reach another node"),
        ("site-mpi", {}, "describes no MPI of its own"),
        ("mpich", {"runtime": "host"}, "only the site's MPI"),
        ("container", {"runtime": "native"}, "runs no containers"),
        ("mpich", {"benchmark": "gemm", "params": ""}, "has no ranks"),
        ("host-staged", {"benchmark": "nccl"}, "goes through neither"),
        (
            "host-staged",
            {"benchmark": "linpack", "params": "device: gpu, carrier: nccl"},
            "neither",
        ),
        ("host-staged", {"benchmark": "md", "params": "device: gpu, halo: nccl"}, "neither"),
    ],
)
def test_a_variant_that_cannot_be_honoured_is_skipped(outcome, variant, circumstances, reason):
    assert reason in outcome(variant, **circumstances)


@pytest.mark.parametrize(
    ("variant", "transport", "variables"),
    [
        ("default", None, {"OMPI_MCA_opal_cuda_support": "true", "UCX_POSIX_USE_PROC_LINK": "n"}),
        ("tcp", "tcp:eth0", {"OMPI_MCA_btl_tcp_if_include": "eth0", "UCX_NET_DEVICES": "eth0"}),
        ("ipoib", "tcp:ib0", {"OMPI_MCA_btl_tcp_if_include": "ib0", "NCCL_SOCKET_IFNAME": "=ib0"}),
        ("gpudirect-on", "rdma", {"UCX_IB_GPU_DIRECT_RDMA": "yes", "OMPI_MCA_pml": "ucx"}),
        ("gpudirect-off", "rdma", {"UCX_IB_GPU_DIRECT_RDMA": "no", "NCCL_NET_GDR_LEVEL": "LOC"}),
        ("gpudirect-to-32k", "rdma", {"UCX_RNDV_PIPELINE_SEND_THRESH": "32768"}),
        ("gdrcopy-off", "rdma", {"UCX_TLS": "^cma,gdr_copy"}),
        ("one-rail", "rdma", {"UCX_MAX_RNDV_RAILS": "1"}),
    ],
)
def test_a_variant_sets_what_it_names(outcome, variant, transport, variables):
    communication = outcome(variant)
    assert communication.transport == transport
    assert communication.variables.items() >= variables.items()


@pytest.mark.parametrize(
    ("variant", "is_kept"), [("ucx", True), ("default", False), ("tcp", False)]
)
def test_a_variant_about_mpi_keeps_gpus_from_preferring_nccl(outcome, variant, is_kept):
    variables = outcome(variant, params="device: gpu, nodes: 2", benchmark="linpack").variables
    assert ("SHAKEDOWN_KEEP_TO_MPI" in variables) == is_kept


@pytest.mark.parametrize("variant", ["shm", "tcp"])
def test_nvswitch_carries_nothing_under_another_transports_name(outcome, variant):
    variables = outcome(variant, params="nodes: 1, gpus: 8", benchmark="nccl").variables
    assert (variables["NCCL_P2P_DISABLE"], variables["NCCL_NVLS_ENABLE"]) == ("1", "0")


@pytest.mark.parametrize(
    ("variant", "transports"),
    [("default", "rc"), ("gdrcopy-off", "^gdr_copy"), ("tcp", "tcp,self,cuda_copy")],
)
def test_containers_in_the_hosts_user_namespace_keep_cma(outcome, variant, transports):
    communication = with_cma(outcome(variant))
    assert "cma" not in str(communication.variables).lower()
    assert "UCX_POSIX_USE_PROC_LINK" not in communication.variables
    assert communication.over({"UCX_TLS": "rc"})["UCX_TLS"] == transports


def test_tcp_is_forbidden_only_beside_an_rdma_port_and_unasked(outcome):
    assert outcome("default").forbids_tcp
    assert outcome("ucx").forbids_tcp
    assert not outcome("tcp").forbids_tcp
    assert not outcome("default", ETHERNET_ONLY).forbids_tcp
    assert not outcome("default", site="mpi: {allow_tcp: true}").forbids_tcp


@pytest.mark.parametrize(
    ("benchmark", "cluster", "expected"),
    [
        ("md", partition(2), {1: None, 2: "rdma"}),
        ("md", LOCAL, {}),
        ("mpi", partition(2), {2: "rdma"}),
    ],
)
def test_a_variant_of_the_fabric_runs_on_one_node_only_as_a_base(
    tmp_path, benchmark, cluster, expected
):
    study = experiment(benchmark, "device: gpu, nodes: sweep", variants="gpudirect-on")
    setup = setup_of(tmp_path, study)
    plan = make_plan(setup, server(), cluster)
    transports = {
        group.layout.nodes: communication_of(group, plan.machine, setup).transport
        for group in plan.groups
    }
    assert transports == expected
