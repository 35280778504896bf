"""--only and --skip: lists of benchmarks, `node:NAME`, `node:idle` and `gpu:INDEX`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from shakedown.core.errors import InputError, suggest
from shakedown.core.hostlists import expanded
from shakedown.machine import Gpu

_GPU = re.compile(r"gpu\s*[:=]?\s*(\d+|GPU-[0-9a-f-]+)|(GPU-[0-9a-f-]+)", re.IGNORECASE)
_NODE = re.compile(r"(?:node|host)\s*[:=]\s*(\S.*)", re.IGNORECASE)
IDLE = "node:idle"


@dataclass(frozen=True)
class Names:
    benchmarks: list[str] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)
    gpus: list[str] = field(default_factory=list)  # indices or UUIDs
    idle: bool = False  # the nodes that have no job when the run begins

    def as_text(self) -> str:
        nodes, gpus = (f"node:{n}" for n in self.nodes), (f"gpu:{gpu}" for gpu in self.gpus)
        return ",".join([*self.benchmarks, *nodes, *gpus, *([IDLE] if self.idle else [])])

    def names_any(self, gpus: Iterable[Gpu]) -> bool:
        return any(_is_named(gpu, name) for gpu in gpus for name in self.gpus)


@dataclass(frozen=True)
class Selection:
    only: Names = field(default_factory=Names)
    skip: Names = field(default_factory=Names)

    def keeps_benchmark(self, name: str) -> bool:
        return _keeps(name, self.only.benchmarks, self.skip.benchmarks)

    def keeps_node(self, name: str) -> bool:
        return _keeps(name, self.only.nodes, self.skip.nodes)

    def keeps_case_on(self, gpus: Collection[Gpu]) -> bool:
        """Whether a case on these GPUs is kept. It is never moved, as it must stay the same."""
        wanted = not self.only.gpus or self.only.names_any(gpus)
        return wanted and not self.skip.names_any(gpus)

    def check_nodes(self, nodes: Collection[str]) -> None:
        for option, names in (("--only", self.only), ("--skip", self.skip)):
            for node in names.nodes:
                if node not in nodes:
                    raise InputError(f"{option}: there is no node '{node}'; {suggest(node, nodes)}")

    def check_gpus(self, gpus: Collection[Gpu]) -> None:
        for option, names in (("--only", self.only), ("--skip", self.skip)):
            for name in names.gpus:
                if not any(_is_named(gpu, name) for gpu in gpus):
                    found = ", ".join(f"gpu:{gpu.index}" for gpu in gpus) or "none"
                    raise InputError(f"{option}: there is no GPU '{name}'; found: {found}")


def parse_names(text: str | None, option: str, benchmarks: Collection[str] | None) -> Names:
    """The names in a list. With no `benchmarks`, any other word is taken for one."""
    names = Names()
    items = re.findall(r"(?:[^,\[]|\[[^]]*]?)+", text or "")  # gpu[01,07] is one
    for item in filter(None, map(str.strip, items)):
        if item.lower() in (benchmarks or ()):
            names.benchmarks.append(item.lower())
        elif gpu := _GPU.fullmatch(item):
            names.gpus.append(gpu[1] or gpu[2])
        elif (node := _NODE.fullmatch(item)) and node[1].lower() == "idle":
            if option != "--only":
                raise InputError(f"{option}: {IDLE} goes with --only")
            names = replace(names, idle=True)
        elif node:
            names.nodes.extend(node_list(node[1], option))
        elif benchmarks is None:
            names.benchmarks.append(item.lower())
        else:
            raise InputError(
                f"{option}: unknown benchmark '{item}'; {suggest(item, benchmarks)} "
                "(nodes and GPUs are written node:NAME and gpu:INDEX)"
            )
    return names


def node_list(text: str, option: str) -> list[str]:
    try:
        return list(dict.fromkeys(expanded(text)))
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None


def _keeps(name: str, only: list[str], skip: list[str]) -> bool:
    return (not only or name in only) and name not in skip


def _is_named(gpu: Gpu, name: str) -> bool:
    return name.lower() in (str(gpu.index), (gpu.uuid or "").lower())
