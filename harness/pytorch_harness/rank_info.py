"""Rank info: where a rank ran, what it loaded, and what carried its gradients."""

import fcntl
import os
import re
import socket
import stat
import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import torch

from .world import World

# "Channel 00/0 : 0[0] -> 1[1] [send] via NET/IB/0/GDRDMA", or "... via P2P/CUMEM"
_NCCL_CONNECTION = re.compile(r" via (P2P|SHM|NET/[^/\n]+|COLLNET)(.*)")
_SIOCGIFADDR = 0x8915


def listen_to_nccl() -> None:
    """It tells its choices only to its log, so that goes to a file that has no name."""
    os.environ["NCCL_DEBUG"] = "INFO"
    os.environ["NCCL_DEBUG_SUBSYS"] = "INIT,P2P,SHM,NET"
    with tempfile.TemporaryFile() as log:
        os.environ["NCCL_DEBUG_FILE"] = f"/proc/self/fd/{os.dup(log.fileno())}"


def describe_rank(world: World, compiled_code: Path) -> dict[str, object]:
    gpus = [torch.cuda.get_device_properties(world.device).uuid] if world.on_gpu else []
    return {
        "rank": world.rank,
        "ranks": world.size,
        "host": socket.gethostname(),
        "cpus": sorted(os.sched_getaffinity(0)),
        "threads": torch.get_num_threads(),
        "gpus": [f"GPU-{uuid}" for uuid in gpus],
        "communication": _communication(world),
        # What it compiled itself cannot be in the image.
        "libraries": [path for path in _libraries() if compiled_code not in Path(path).parents],
    }


def nccl_transport(log: str) -> str:
    found = _NCCL_CONNECTION.findall(log)
    kinds = {f"{kind}/GDRDMA" if "GDRDMA" in rest else kind for kind, rest in found}
    return "+".join(sorted(kinds)) or "none"


def _communication(world: World) -> dict[str, str]:
    if world.size == 1:
        return {"transport": "none"}
    if not world.on_gpu:
        return {"collectives": "gloo", "transport": f"tcp:{'+'.join(_connected_interfaces())}"}
    log = Path(os.environ["NCCL_DEBUG_FILE"]).read_text(errors="replace")
    version = ".".join(map(str, torch.cuda.nccl.version()))
    return {"nccl": version, "nccl_transport": nccl_transport(log)}


def _libraries() -> list[str]:
    mappings = (line.split(None, 5) for line in Path("/proc/self/maps").read_text().splitlines())
    paths = {fields[5] for fields in mappings if len(fields) == 6 and "x" in fields[1]}
    return sorted(path for path in paths if re.search(r"\.so(\.[\w.]+)?$", path))


def _connected_interfaces() -> list[str]:
    names, used = _interfaces_by_address(), set()
    for descriptor in (int(path.name) for path in Path("/proc/self/fd").iterdir()):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                with socket.socket(fileno=os.dup(descriptor)) as own:
                    if own.family in (socket.AF_INET, socket.AF_INET6) and own.getpeername():
                        address = own.getsockname()[0]
                        packed = socket.inet_pton(own.family, address.partition("%")[0])
                        used.add(names.get(packed, address))
    return sorted(used)


def _interfaces_by_address() -> dict[bytes, str]:
    names = {}
    with socket.socket(type=socket.SOCK_DGRAM) as asking:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # it has no IPv4 address
                answer = fcntl.ioctl(asking, _SIOCGIFADDR, struct.pack("256s", name.encode()))
                names[answer[20:24]] = name
    with suppress(OSError):
        for fields in map(str.split, Path("/proc/net/if_inet6").read_text().splitlines()):
            names[bytes.fromhex(fields[0])] = fields[-1]
    return names
