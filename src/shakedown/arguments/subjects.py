"""What each result tests, in words that a director knows."""

from enum import StrEnum

from shakedown.analysis.components import component_of
from shakedown.analysis.dimensions import is_on_cpu
from shakedown.model.dataset import Result


class Subject(StrEnum):
    """In the order of the node-by-test grid."""

    HARDWARE = "hardware checks"  # parts present, as designed, and without errors
    GPU_MEMORY = "GPU memory"
    GPU_ARITHMETIC = "GPU arithmetic"
    HOST_LINK = "host–GPU transfers"
    GPU_LINKS = "links between GPUs"
    CPU_MEMORY = "CPU memory"
    CPU_ARITHMETIC = "CPU arithmetic"
    NETWORK = "network links"
    JOBS = "multi-node jobs"
    STORAGE = "storage"
    ENDURANCE = "sustained load"
    OTHER = "other tests"


def subject_of(row: Result) -> Subject:
    definition = row.definition
    if "soak" in definition.topics:
        return Subject.ENDURANCE
    if row.has("disk"):
        return Subject.STORAGE
    if row.has("host_link"):
        return Subject.HOST_LINK
    if row.has("on_device"):
        return Subject.GPU_MEMORY
    quantities = {metric.quantity for metric in definition.metrics.values()}
    if "sustained_rate" in quantities:
        return Subject.ENDURANCE
    if row.has("site_check") or definition.metric(definition.headline).quantity == "errors":
        return Subject.HARDWARE
    part = component_of(row).kind
    if part == "network":
        is_link = row.kind == "link" or row.has("point_to_point")
        return Subject.NETWORK if is_link else Subject.JOBS
    if part == "gpu-links":
        return Subject.GPU_LINKS
    kind = row.metric_info.reference or definition.metric(definition.headline).reference
    if kind == "triad":
        return Subject.CPU_MEMORY if is_on_cpu(row) else Subject.GPU_MEMORY
    if kind == "matrix_product":
        return Subject.CPU_ARITHMETIC if is_on_cpu(row) else Subject.GPU_ARITHMETIC
    return Subject.OTHER
