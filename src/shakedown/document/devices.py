"""The two sides of a GPU-over-CPU ratio in words: how many of each, and how well the CPU did."""

from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import is_on_cpu, number, value_of
from shakedown.analysis.entries import has_share_of_cores
from shakedown.core.wording import counted, percent
from shakedown.model.dataset import Result


def devices_used(row: Result) -> str:
    """Such as "8 GPUs" or "16 CPU cores"; by ranks or nodes where the case says no more."""
    ranks, copies = number(row, "ranks"), number(row, "copies") or 1
    if is_on_cpu(row):
        if threads := number(row, "threads"):
            return counted(threads * (ranks or 1) * copies, "CPU core")
    elif gpus := number(row, "gpus") or int("gpu" in row.params or "copies" in row.params):
        return counted(gpus * copies, "GPU")
    kind = "CPU" if is_on_cpu(row) else "GPU"
    if ranks:
        return counted(ranks, f"{kind} rank")
    if nodes := number(row, "nodes"):
        return counted(nodes, f"{kind} node")
    return f"an unstated number of {kind}s"


def is_share_of_a_host(row: Result, context: Context) -> bool:
    """Whether it had only some of a machine's CPUs, against which any GPU looks good."""
    node = context.machine(row)
    return node is not None and has_share_of_cores(node)


def cpu_efficiency(row: Result, context: Context) -> float | None:
    bounded = context.bounded(row)
    ceiling = context.ceiling(bounded)
    return value_of(bounded) / ceiling.value if ceiling and ceiling.value > 0 else None


def sides_text(gpu: Result, cpu: Result, context: Context) -> str:
    """The sentence that must go with a ratio between these two."""
    text = f"That is {devices_used(gpu)} against {devices_used(cpu)}"
    if is_share_of_a_host(cpu, context):
        text += ", a share of a host"
    if share := cpu_efficiency(cpu, context):
        text += f", at {percent(share)} of their peak"
    return f"{text}."
