"""NVIDIA's HPC-Benchmarks image: which GPUs it supports, and how its scripts take affinity."""

from shakedown.config.programs import Supplied
from shakedown.machine import Machine
from shakedown.plan.placement import Slot
from shakedown.plan.sizing import Target, UnsuitableError

_SUPPORTED = ("8", "9", "10")  # code for 8.0 runs on 8.6 and 8.9 too
_FIRST_WITH_ONLY_CUDA_13 = "26.02"  # the tag that the benchmarks pin
# The scripts number the GPUs as nvidia-smi does only with this.
VARIABLES = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def script_of(build: Supplied | None, device: str, name: str) -> str | None:
    """hpl.sh or hpcg.sh, if the build is NVIDIA's: the site names it, or just an image for GPUs."""
    if build and build.path:
        return build.path if build.path.endswith(f"{name}.sh") else None
    return f"/workspace/{name}.sh" if build and build.in_container and device == "gpu" else None


def check_supported(target: Target, name: str) -> None:
    build, gpu = target.supplied, target.gpu
    if not (build and gpu and script_of(build, "gpu", name)):
        return
    if gpu.compute_capability and gpu.compute_capability.partition(".")[0] not in _SUPPORTED:
        raise UnsuitableError(
            f"NVIDIA's HPC-Benchmarks support compute capabilities 8 to 10, and {gpu.name} has "
            f"{gpu.compute_capability}"
        )
    cuda = target.machine.cuda_driver
    needs_13 = build.pull_from and (build.tag is None or build.tag >= _FIRST_WITH_ONLY_CUDA_13)
    if needs_13 and cuda and int(cuda.partition(".")[0]) < 13:
        raise UnsuitableError(
            f"that image needs a driver for CUDA 13, and this one is for {cuda}; "
            f"set `tag: 25.04` under programs.{name} in the site file"
        )


def affinity_options(slots: list[Slot], machine: Machine) -> list[str]:
    """Lists by local rank, with colons between. Each value follows its option after a space."""
    index = {gpu.uuid: gpu.index for gpu in machine.gpus}
    numa = {cpu: core.numa for core in machine.cpu.cores for cpu in core.cpus}
    lists = {
        "--gpu-affinity": [str(index[slot.gpus[0]]) for slot in slots if slot.gpus],
        "--cpu-affinity": [_ranges(slot.cpus) for slot in slots],
        "--mem-affinity": [_ranges([numa[cpu] for cpu in slot.cpus]) for slot in slots],
        # The scripts add ":1", so any other port is left to UCX_NET_DEVICES, which we set too.
        "--ucx-affinity": [s.ports[0] for s in slots if s.ports and ":" not in s.ports[0]],
    }
    whole = {option: items for option, items in lists.items() if len(items) == len(slots)}
    return [word for option, items in whole.items() for word in (option, ":".join(items))]


def _ranges(numbers: list[int]) -> str:
    """0-3,8, as numactl takes them."""
    members = set(numbers)
    firsts = sorted(n for n in members if n - 1 not in members)
    lasts = sorted(n for n in members if n + 1 not in members)
    pairs = zip(firsts, lasts, strict=True)
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in pairs)
