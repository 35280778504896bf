"""Words for each bad reading of a part: the evidence, the likely cause and the next step."""

from typing import NamedTuple


class Words(NamedTuple):
    evidence: str  # with {found}, {expected} and {when}
    cause: str
    action: str
    usage: str = ""


_REPORT = "the output of nvidia-bug-report.sh to the vendor"
_REPLACE = f"Send {_REPORT}, and have the GPU replaced."
_RESET = f"Drain the node and reset the GPU. If it happens again, send {_REPORT}."
_BAD_MEMORY = "The GPU's memory is failing."
_WORN = "The GPU's memory has used up its spares."
_SLOT = "Poor contact or signal quality in the slot, the riser or its cable."
_RESEAT = "Reseat the GPU and its riser, and check the slot's settings in the BIOS."
_BAD_NVLINK = "A faulty NVLink, at the GPU, its bridge or the NVSwitch."
_SEE_LINKS = (
    "Find the link with nvidia-smi nvlink -s and -e, then reseat the GPU or call the vendor."
)
_BAD_CABLE = "A dirty, loose or failing cable or transceiver."
_NEW_CABLE = "Clean and reseat the cable at both ends, or replace it."
_BAD_DIMM = "A memory module is failing."
_NEW_DIMM = "Find the module under /sys/devices/system/edac/mc or in the BMC's log, and replace it."
_FIRMWARE = "The GPU, its firmware or the driver has failed."

_WORDS = {
    "gpu-lost": Words(
        "the driver lost the GPU {when}",
        "The GPU fell off the PCIe bus, for want of power, cooling or contact.",
        f"Power-cycle the node and reseat the GPU. If it happens again, send {_REPORT}.",
    ),
    "gpu-needs-reset": Words(
        "the driver asks for a reset", "The GPU has not recovered from an error.", _RESET
    ),
    "remapping-failed": Words("the remapping of a row of memory has failed", _WORN, _REPLACE),
    "remapped-rows": Words(
        "{found} rows have been remapped for uncorrectable errors", _WORN, _REPLACE
    ),
    "retired-pages": Words("{found} pages of memory have been retired", _WORN, _REPLACE),
    "sram-errors": Words(
        "uncorrectable SRAM errors have passed NVIDIA's threshold", _BAD_MEMORY, _REPLACE
    ),
    "uncorrectable-ecc": Words(
        "the count of uncorrectable ECC errors rose by {found} {when}", _BAD_MEMORY, _RESET
    ),
    "repair-pending": Words(
        "a faulty row or page of memory is waiting to be remapped or retired",
        "The GPU has found bad memory, and only a reset puts a spare in its place.",
        _RESET,
    ),
    "corrected-ecc": Words("{found} ECC errors were corrected {when}", _BAD_MEMORY, _RESET),
    "hardware-throttle": Words(
        "the hardware slowdown or power brake was active",
        "A failed power supply, a loose power cable or overheating.",
        "Check the power supplies, the GPU's cables and the BMC's log, then measure again.",
    ),
    "thermal-throttle": Words(
        "heat was holding the clock down",
        "The cooling is not enough.",
        "Check the fans, the airflow, the inlet temperature and the heat sink, then measure again.",
    ),
    "power-cap": Words(
        "the power limit is {found} W, where it should be {expected} W",
        "A cap was set with nvidia-smi -pl, or by the BMC.",
        "Lift the cap.",
        "If it is meant, set declared.gpu_power_limit_w in the site file; for "
        "imported results, store the part's power_cap_w with shakedown known-good --add.",
    ),
    "slow-pcie-link": Words(
        "the PCIe link ran at generation {found} under load, where card and slot allow {expected}",
        _SLOT,
        _RESEAT,
    ),
    "lost-pcie-lanes": Words(
        "the PCIe link fell from x{expected} to x{found} under load", _SLOT, _RESEAT
    ),
    "pcie-replays": Words("the PCIe link repeated {found} packets {when}", _SLOT, _RESEAT),
    "inactive-nvlinks": Words(
        "only {found} of {expected} NVLinks are active", _BAD_NVLINK, _SEE_LINKS
    ),
    "nvlink-recoveries": Words(
        "the count of NVLink recoveries rose by {found} {when}", _BAD_NVLINK, _SEE_LINKS
    ),
    "nvlink-replays": Words("NVLink repeated {found} packets {when}", _BAD_NVLINK, _SEE_LINKS),
    "nvlink-crc-errors": Words("NVLink had {found} CRC errors {when}", _BAD_NVLINK, _SEE_LINKS),
    "fabric-manager": Words(
        "the fabric manager has not brought the NVSwitch fabric up",
        "The service is not running, does not match the driver, or could not train the links.",
        "Read /var/log/fabricmanager.log, and restart nvidia-fabricmanager.",
    ),
    "link-drops": Words("the count of link drops rose by {found} {when}", _BAD_CABLE, _NEW_CABLE),
    "port-errors": Words("the link had {found} errors {when}", _BAD_CABLE, _NEW_CABLE),
    "dead-rail": Words(
        "the link is down, while {found} of {expected} like ports are active",
        _BAD_CABLE,
        _NEW_CABLE,
    ),
    "no-subnet-manager": Words(
        "the link is up, but has not been made active",
        "No subnet manager reaches the port.",
        "Check with sminfo that one is running, and that the cable goes to the right switch.",
    ),
    "uncorrectable-memory": Words(
        "the count of uncorrectable errors rose by {found} {when}", _BAD_DIMM, _NEW_DIMM
    ),
    "corrected-memory": Words("{found} errors were corrected {when}", _BAD_DIMM, _NEW_DIMM),
    "diagnostic-failed": Words(
        "",
        "NVIDIA's own diagnostic finds the GPU faulty.",
        f"Run dcgmi diag again on the idle node. If it fails again, send {_REPORT}.",
    ),
}
# What hardware Xids mean, and the reading that has their cause and cure.
_XIDS = {
    (48, 94, 95, 140): ("an uncorrectable memory error", "uncorrectable-ecc"),
    (54,): ("no auxiliary power", "hardware-throttle"),
    (64,): ("a failure to remap memory", "remapping-failed"),
    (74, 136): ("a link error", "nvlink-recoveries"),
    (79,): ("fallen off the bus", "gpu-lost"),
    (92,): ("a high rate of corrected errors", "corrected-ecc"),
}


def words_of(kind: str) -> Words:
    if not kind.startswith("xid-"):
        return _WORDS[kind]
    xid = int(kind.removeprefix("xid-"))
    for xids, (meaning, like) in _XIDS.items():
        if xid in xids:
            return _WORDS[like]._replace(
                evidence=f"the driver reported Xid {xid} ({meaning}) {{when}}"
            )
    return Words(
        f"the driver reported Xid {xid} (the GPU needs a reset) {{when}}", _FIRMWARE, _RESET
    )
