"""Which software a case is built with and runs in."""

from shakedown.config.benchmarks import Benchmark
from shakedown.config.cluster_settings import Stack
from shakedown.config.programs import Device, Lock, Outside, Supplied
from shakedown.config.setup import Setup
from shakedown.config.site import Runtime
from shakedown.config.variants import Variant
from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.nvidia_image import has_driver_for, has_script
from shakedown.plan.sizing import UnsuitableError
from shakedown.plan.types import Layout, Toolchain

_ENVIRONMENTS = {"cpu": "cpu", "gpu": "cuda"}


def toolchain_for(
    point: Params,
    benchmark: Benchmark,
    variant: Variant,
    setup: Setup,
    layout: Layout,
    machine: Machine,
) -> Toolchain:
    device: Device = "gpu" if point["device"] == "gpu" else "cpu"
    if benchmark.program:
        return _for_outside(benchmark, benchmark.program, device, variant, setup, layout, machine)
    if variant.build:
        raise UnsuitableError("the variant names a site's build, and this benchmark is our own")
    runtime = _runtime(variant, setup)
    mpi = setup.site.mpi
    stack: Stack | None = variant.mpi or ("site" if runtime == "host" else mpi.default)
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
    environment = _ENVIRONMENTS[device] + ("-mpich" if stack == "mpich" else "")
    return Toolchain(runtime, device, None if runtime == "host" else environment, stack)


def pmpi_shim_toolchain(setup: Setup) -> Toolchain:
    """What builds the libraries that are preloaded into external programs."""
    runtime = setup.options.runtime
    return Toolchain(runtime, "cpu", None if runtime == "host" else _ENVIRONMENTS["cpu"])


def _runtime(variant: Variant, setup: Setup) -> Runtime:
    runtime = setup.options.runtime
    if variant.container and runtime != "container":
        raise UnsuitableError(f"--runtime {runtime} runs no containers")
    return "native" if variant.container is False and runtime == "container" else runtime


def _for_outside(
    benchmark: Benchmark,
    program: Outside,
    device: Device,
    variant: Variant,
    setup: Setup,
    layout: Layout,
    machine: Machine,
) -> Toolchain:
    """The site's first build that suits, or else one of our locks, or else what is on PATH."""
    site_mpi: Stack | None = "site" if benchmark.has_ranks else None
    ranks = layout.ranks if benchmark.has_ranks else 1
    fits_one_process = ranks == 1 or (program.drives_all_gpus and layout.gpus and layout.nodes == 1)
    builds = setup.site.programs.get(benchmark.name, [])
    for build in sorted(builds, key=lambda build: not has_driver_for(build, machine)):
        if _suits(build, program, device, variant) and (build.mpi or fits_one_process):
            runtime: Runtime = "container" if build.in_container else "host"
            return Toolchain(runtime, device, None, site_mpi if build.mpi else None, build)
    ours = setup.options.runtime != "host" and variant.mpi != "site" and not variant.build
    locks = [lock for lock in program.locks if ours and _holds(lock, device, variant, ranks)]
    if locks:
        lock = min(locks, key=lambda lock: lock.mpi != setup.site.mpi.default)
        _check_has_code_for_the_gpus(lock, benchmark, layout, machine)
        stack = lock.mpi if benchmark.has_ranks else None
        return Toolchain(_runtime(variant, setup), device, lock.name, stack)
    is_any_command = not (program.supplied or program.locks) or (program.on_path and not ours)
    asks_more = variant.container or variant.build or variant.mpi not in (None, "site")
    if is_any_command and not asks_more:
        return Toolchain("host", device, None, site_mpi)
    raise UnsuitableError(_lines_to_add(benchmark, program, device, variant, ranks))


def _suits(build: Supplied, program: Outside, device: Device, variant: Variant) -> bool:
    published = program.published
    is_vendors = has_script(program, build, "gpu") or (build.in_container and not build.path)
    serves = build.device or (published.device if published and is_vendors else None)
    return (
        serves in (None, device)
        and variant.build in (None, build.name)
        and variant.container in (None, build.in_container)
        and variant.mpi in (None, "site")
    )


def _check_has_code_for_the_gpus(
    lock: Lock, benchmark: Benchmark, layout: Layout, machine: Machine
) -> None:
    for gpu in machine.gpus:
        if not (gpu.compute_capability and any(gpu.index in own for own in layout.gpus)):
            continue
        capability = float(gpu.compute_capability)
        if lock.newest_gpu and capability > lock.newest_gpu:
            limit = f"up to {lock.newest_gpu}"
        elif lock.oldest_gpu and capability < lock.oldest_gpu:
            limit = f"from {lock.oldest_gpu}"
        else:
            continue
        raise UnsuitableError(
            f"our {benchmark.program_name} is for compute capabilities {limit}, and {gpu.name} has "
            f"{gpu.compute_capability}. Add a build of your own to the site file: "
            f"`programs: {{{benchmark.name}: {{device: gpu, path: …}}}}`"
        )


def _holds(lock: Lock, device: Device, variant: Variant, ranks: int) -> bool:
    has_enough_ranks = lock.mpi is not None or ranks == 1
    return device in lock.devices and variant.mpi in (None, lock.mpi) and has_enough_ranks


def _lines_to_add(
    benchmark: Benchmark, program: Outside, device: Device, variant: Variant, ranks: int
) -> str:
    name = benchmark.program_name
    if variant.mpi not in (None, "site"):
        return f"we have no build of {name} for the {device.upper()} with our {variant.mpi}"
    keys = [f"name: {variant.build}"] if variant.build else []
    keys += [f"device: {device}"] if len(benchmark.devices) > 1 else []
    has_image = variant.container or (program.published and program.published.device == device)
    in_image = has_image and variant.container is not False
    keys.append("image: FILE.sif" if in_image else f"path: /…/{program.executable or 'PROGRAM'}")
    kind = f"a {device.upper()} build" + (" with MPI" if ranks > 1 else "")
    lines = f"programs: {{{benchmark.name}: {{{', '.join(keys)}}}}}"
    return f"it needs {kind} of {name} from the site. Add to the site file: `{lines}`"
