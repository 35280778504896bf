"""A variant is a named way of running the same case."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Literal

from shakedown.config.cluster_settings import Name, Stack, words
from shakedown.config.quantities import Count, parse_bytes
from shakedown.config.yaml_files import read_yaml
from shakedown.core.decoding import Parsed, from_data
from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT
from shakedown.core.wording import counted, listing, size
from shakedown.model import RunInfo

STACK_NAMES = {"openmpi": "Open MPI", "mpich": "MPICH", "site": "the site's MPI"}
_CARRIERS = {"shm": "shared memory", "ucx": "UCX", "ethernet": "Ethernet", "ipoib": "IPoIB"}
_SWITCHES = {  # off, then on
    "cuda_aware": ("host staging", "CUDA-aware MPI"),
    "gpudirect": ("GPUDirect RDMA off", "GPUDirect RDMA on"),
    "gdrcopy": ("GDRCopy off", "GDRCopy on"),
    "container": ("no container", "container"),  # a virtual machine has no bare metal
}


def _variable_name(name: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(name)):
        raise ValueError(f"'{name}' is not a valid name for an environment variable")
    return str(name)


Variables = dict[Annotated[str, Parsed(_variable_name)], str]
VariableNames = Annotated[list[Annotated[str, Parsed(_variable_name)]], Parsed(words)]


@dataclass(frozen=True)
class Variant:
    container: bool | None = None  # None: as the run's --runtime has it
    env: Variables = field(default_factory=dict)
    mpi: Stack | None = None
    build: Name | None = None  # of an outside program, by its name in the site file
    transport: Literal["shm", "tcp", "ucx"] | None = None
    interface: Name | None = None  # for tcp: ethernet, ipoib, or an interface's own name
    rails: Count | None = None
    gpudirect: bool | None = None
    gpudirect_threshold: Annotated[int, Parsed(parse_bytes)] | None = None
    gdrcopy: bool | None = None
    cuda_aware: bool | None = None
    title: str | None = None  # in reports; by default its settings in words

    def __post_init__(self) -> None:
        if self.interface and self.transport != "tcp":
            raise ValueError("an interface needs `transport: tcp`")
        about_gpudirect = self.given("gpudirect", "gpudirect_threshold", "gdrcopy")
        if self.transport in ("shm", "tcp") and (about_gpudirect or self.rails):
            raise ValueError(f"rails, GPUDirect and gdrcopy need RDMA, not {self.transport}")
        if self.cuda_aware is False and about_gpudirect:
            raise ValueError(
                f"'{about_gpudirect[0]}' has no effect on data staged through the host"
            )
        if self.gpudirect is False and self.gpudirect_threshold:
            raise ValueError("a threshold needs GPUDirect to be on")

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    def in_words(self) -> str:
        """Its settings, such as "MPICH over Ethernet". Variables have no words."""
        parts = [STACK_NAMES[self.mpi]] if self.mpi else []
        parts += [f"the {self.build} build"] if self.build else []
        switches = replace(self, gpudirect=None) if self.gpudirect_threshold else self
        parts += [_SWITCHES[name][getattr(self, name)] for name in switches.given(*_SWITCHES)]
        if self.gpudirect_threshold:
            parts.append(f"GPUDirect RDMA up to {size(self.gpudirect_threshold)}")
        parts += [counted(self.rails, "rail")] if self.rails else []
        if not self.transport:
            return listing(parts)
        carrier = self.interface or ("ethernet" if self.transport == "tcp" else self.transport)
        what = listing(parts) or ("TCP" if self.transport == "tcp" else "")
        return " over ".join(filter(None, [what, _CARRIERS.get(carrier, carrier)]))


@cache
def built_in_variants() -> dict[str, Variant]:
    path = PROJECT / "params" / "variants.yaml"
    return from_data(dict[str, Variant], read_yaml(path), path)


def variants_in(runs: Iterable[RunInfo]) -> dict[str, Variant]:
    """The variants as the latest of these runs defined each. An import only names its own."""
    found: dict[str, Variant] = {}
    for run in runs:
        with suppress(InputError):
            found |= from_data(dict[str, Variant], run.study.get("variants") or {}, run.id)
    return found


def variant_titles(variants: dict[str, Variant]) -> dict[str, str]:
    """What reports call each. One that its settings do not tell from another keeps its name."""
    built_in, titles = built_in_variants(), {}
    for name, variant in variants.items():
        is_built_in = name in built_in and replace(built_in[name], title=None) == variant
        declared = built_in[name].title if is_built_in else variant.title
        titles[name] = declared or ("" if variant.env else variant.in_words())
    uses = Counter(titles.values())
    return {name: title for name, title in titles.items() if title and uses[title] == 1}
