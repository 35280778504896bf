"""The command of a benchmark that is a script on PyTorch."""

from shakedown.measure.recipes import OutsideCase, Recipe
from shakedown.plan.sizing import UnsuitableError

_ADD_LIBRARIES = 'LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$0" exec "$@"'


def pytorch_recipe(case: OutsideCase, script: str, *options: str) -> Recipe:
    if not case.gpus_per_node and (case.variant.transport == "shm" or case.variant.rails):
        raise UnsuitableError("on CPUs the gradients go through Gloo, which has only TCP")
    # -B, since its folder is a snapshot that is known by its contents.
    start = [case.program, "-B", f"{case.folder}/{script}", "--device", case.group.toolchain.device]
    if interface := _fastest_interface(case):
        start += ["--interface", interface]
    if case.prefix and case.gpus_per_node:
        # NVIDIA's wheels expect a distribution's libgcc. Without one PyTorch silently leaves out
        # NVRTC, with which cuDNN makes some of its kernels.
        start = ["/bin/sh", "-c", _ADD_LIBRARIES, f"{case.prefix}/lib", *start]
    return Recipe([*start, *options, *case.harness_arguments])


def _fastest_interface(case: OutsideCase) -> str | None:
    """Gloo would go by the host's name, which leads to the management network or to loopback."""
    if case.group.layout.nodes == 1:
        return "lo"
    usable = [nic for nic in case.machine.nics if nic.active and nic.routed and not nic.rdma]
    usable.sort(key=lambda nic: (nic.kind != "ipoib", -(nic.speed_gbit or 0)))
    return usable[0].name if usable else None
