"""Which software a case is built with and runs in."""

from shakedown.config.benchmarks import Device
from shakedown.config.setup import Setup
from shakedown.config.site import Runtime
from shakedown.config.variants import Variant
from shakedown.model import Params
from shakedown.plan.model import Toolchain
from shakedown.plan.sizing import UnsuitableError

_ENVIRONMENTS = {"cpu": "cpu", "gpu": "cuda"}


def toolchain_for(point: Params, variant: Variant, setup: Setup) -> Toolchain:
    device: Device = "gpu" if point["device"] == "gpu" else "cpu"
    runtime: Runtime = setup.options.runtime
    if variant.container and runtime != "container":
        raise UnsuitableError(f"--runtime {runtime} runs no containers")
    if variant.container is False and runtime == "container":
        runtime = "native"
    return Toolchain(runtime, device, None if runtime == "host" else _ENVIRONMENTS[device])
