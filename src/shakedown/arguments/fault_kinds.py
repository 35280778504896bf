"""Each kind of symptom in plain words, and the tests that it is known to slow."""

from typing import NamedTuple

from shakedown.arguments.subjects import Subject


class FaultKind(NamedTuple):
    name: str  # kinds of symptom that share it make one section
    of_one: str  # follows the name of a part
    of_many: str
    slows: tuple[Subject, ...] = ()


def _kind(name: str, verbs: str, rest: str, *slows: Subject) -> FaultKind:
    one, _, many = verbs.partition("/")
    return FaultKind(name, f"{one} {rest}".strip(), f"{many or one} {rest}".strip(), slows)


_PCIE = Subject.HOST_LINK, Subject.NETWORK
_GPU = Subject.GPU_ARITHMETIC, Subject.GPU_MEMORY, Subject.ENDURANCE
_CPU = Subject.CPU_ARITHMETIC, Subject.CPU_MEMORY
_FABRIC = Subject.NETWORK, Subject.JOBS
_NVLINK = Subject.GPU_LINKS, Subject.JOBS
SLOW = _kind("slow", "is/are", "slow")
_OTHER = _kind("other", "fails/fail", "a hardware check")
_KINDS = {
    "gpu-missing port-missing": _kind("missing", "is/are", "missing"),
    "gpu-problem gpu-lost zero": _kind("lost", "has/have", "stopped answering"),
    "memory-missing": _kind("short-memory", "lacks/lack", "capacity", Subject.CPU_MEMORY),
    "cores-missing": _kind("short-cores", "lacks/lack", "cores", *_CPU),
    "port-down dead-rail no-subnet-manager": _kind("down", "is/are", "down", *_FABRIC),
    "port-slow port-rate": _kind("low-rate", "runs/run", "below the rated speed", *_FABRIC),
    "link-drops port-errors": _kind("port-errors", "has/have", "link errors", *_FABRIC),
    "crash": _kind("crash", "crashed", "under test"),
    "hang": _kind("hang", "hung", "under test"),
    "wrong-answer stress-errors": _kind("errors", "made", "errors under test"),
    "culprit": _kind("culprit", "spoils/spoil", "multi-node jobs"),
    "pcie-generation narrow-link uplink-generation narrow-uplink slow-pcie-link "
    "lost-pcie-lanes": _kind("pcie", "has/have", "a degraded link to the host", *_PCIE),
    "pcie-replays": _kind("pcie-errors", "has/have", "errors on the link to the host", *_PCIE),
    "design-power power-cap": _kind("power-cap", "is/are", "capped below full power", *_GPU),
    "thermal-throttle hardware-throttle stress-throttling": _kind(
        "throttled", "is/are", "throttled under load", *_GPU, *_CPU
    ),
    "multiprocessors memory-size memory-speed top-clock": _kind(
        "below-design", "is/are", "below specification", *_GPU
    ),
    "ecc-off": _kind("ecc-off", "runs/run", "without error correction"),
    "missing-nvlinks inactive-nvlinks fabric-manager": _kind(
        "nvlinks-down", "is/are", "not all working", *_NVLINK
    ),
    "nvlink-recoveries nvlink-replays nvlink-crc-errors": _kind(
        "nvlink-errors", "has/have", "transmission errors", *_NVLINK
    ),
    "remapping-failed remapped-rows retired-pages sram-errors uncorrectable-ecc repair-pending "
    "corrected-ecc": _kind("memory-errors", "has/have", "failing memory"),
    "uncorrectable-memory corrected-memory": _kind("module", "has/have", "a failing module"),
    "mixed-vbios": _kind("firmware", "has/have", "mismatched firmware"),
    "diagnostic-failed": _kind("diagnostic", "fails/fail", "NVIDIA's diagnostic"),
    "check-failed": _kind("site-check", "fails/fail", "the site's own checks"),
    "scratch-full": _kind("full", "is/are", "full"),
    "scratch-broken": _kind("broken", "cannot", "be written to"),
    "soak-failures": _kind("soak", "failed", "under long load"),
    "soak-availability": _kind("outage", "was/were", "too often out of service"),
    "soak-drift stress-speed": _kind("fading", "loses/lose", "speed under sustained load"),
    "launches-disagree": _kind("unsteady", "is/are", "unsteady in speed"),
    "collapse": _kind("collapse", "collapses/collapse", "under large messages"),
    "negative-scaling": _kind("no-gain", "is/are", "slower on two GPUs than on one"),
    "direct-slower": _kind("detour", "is/are", "slower than a detour through the host"),
    "outlier below-known-good slow-link slow-port slow-switch": SLOW,
}
_BY_SYMPTOM = {name: kind for names, kind in _KINDS.items() for name in names.split()}


def kind_of(symptom_kind: str) -> FaultKind:
    return _BY_SYMPTOM.get(symptom_kind, _OTHER)
