"""Which software a case is built with and runs in."""

from shakedown.config.benchmarks import Benchmark, Device
from shakedown.config.cluster_settings import Stack
from shakedown.config.setup import Setup
from shakedown.config.site import Runtime
from shakedown.config.variants import Variant
from shakedown.model import Params
from shakedown.plan.model import Toolchain
from shakedown.plan.sizing import UnsuitableError

_ENVIRONMENTS = {"cpu": "cpu", "gpu": "cuda"}


def toolchain_for(point: Params, benchmark: Benchmark, variant: Variant, setup: Setup) -> Toolchain:
    device: Device = "gpu" if point["device"] == "gpu" else "cpu"
    runtime: Runtime = setup.options.runtime
    mpi = setup.site.mpi
    stack: Stack | None = variant.mpi or ("site" if runtime == "host" else mpi.default)
    if variant.container and runtime != "container":
        raise UnsuitableError(f"--runtime {runtime} runs no containers")
    if not benchmark.has_ranks:
        stack = None
    elif stack != "site" and runtime == "host":
        raise UnsuitableError(f"--runtime host has only the site's MPI, not our {stack}")
    elif stack == "site" and runtime != "host":
        if mpi.site is None and mpi.default != "site":
            raise UnsuitableError("the site file describes no MPI of its own under `mpi: site:`")
        if variant.container:
            raise UnsuitableError("the site's MPI runs outside the container")
        runtime = "host"
    if variant.container is False and runtime == "container":
        runtime = "native"
    environment = _ENVIRONMENTS[device] + ("-mpich" if stack == "mpich" else "")
    return Toolchain(runtime, device, None if runtime == "host" else environment, stack)
