"""The catalogue of parts: what each is designed to have, and what healthy ones deliver."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal

from shakedown.config.quantities import Count, parse_bytes
from shakedown.config.yaml_files import read_yaml
from shakedown.core.decoding import Parsed, from_data, normal_key
from shakedown.machine import Gpu
from shakedown.model import ReferenceKind, RunInfo

KNOWN_GOOD = "known_good"  # the key of the entries, in a site and in a file of their own
_FILE = Path(__file__).with_suffix(".yaml")
_BRAND_WORDS = frozenset({"NVIDIA", "TESLA", "GEFORCE", "TENSOR", "CORE", "GPU"})

Sizes = dict[str, Annotated[int, Parsed(parse_bytes)]]


@dataclass(frozen=True)
class Design:
    """What a part is built to have. A part with more is no departure."""

    source: str = ""
    multiprocessors: Count | None = None
    clock_mhz: float | None = None
    memory_gb: float | None = None
    memory_gbs: float | None = None
    ecc: bool | None = None
    power_w: float | None = None
    power_cap_w: float | None = None  # that a site has set on purpose
    tflops: dict[str, float] = field(default_factory=dict)  # for dense matrices, by precision
    pcie_generation: Count | None = None  # of the whole way to the host
    pcie_width: Count | None = None
    coherent_host_link: bool | None = None
    nvlinks: Count | None = None
    nvlink_board: Literal["switch", "switch-or-mesh", "cube", "bridge"] | None = None
    port_gbit: float | None = None  # of an adapter, the slowest InfiniBand that it is sold for

    @property
    def is_on_baseboard(self) -> bool:
        """Whether every NVLink is wired. Bridges, V100 boards and GH200 may leave some unused."""
        return self.nvlink_board in ("switch", "switch-or-mesh")


@dataclass(frozen=True)
class KnownSpeed:
    """What healthy parts gave, for a kind of `reference` or for a `benchmark` and `metric`."""

    healthy: list[float]
    unit: str
    reference: ReferenceKind | None = None
    benchmark: str = ""
    metric: str = ""
    params: dict[str, list[str]] = field(default_factory=dict)  # by name, or by role
    at_least: Sizes = field(default_factory=dict)
    margin: float = 10  # in percent: how far beyond the worst healthy value the limit lies
    source: str = "the site's entry"

    def __post_init__(self) -> None:
        if not self.healthy or min(self.healthy) <= 0:
            raise ValueError("healthy needs one or more values above zero")
        if not 0 <= self.margin < 100:
            raise ValueError("margin is a percentage, from 0 to under 100")
        if bool(self.reference) == bool(self.benchmark and self.metric):
            raise ValueError("give either a benchmark and a metric, or a reference")

    @cached_property
    def conditions(self) -> dict[str, list[str]]:
        """The `params`, however their names were spelt."""
        return {normal_key(name): values for name, values in self.params.items()}


@dataclass(frozen=True)
class Part:
    name: str
    models: list[str] = field(default_factory=list)  # its other names, such as the driver's
    design: Design = field(default_factory=Design)
    speeds: list[KnownSpeed] = field(default_factory=list)  # the first that fits is used

    @cached_property
    def spellings(self) -> list[frozenset[str]]:
        return [model_words(name) for name in (self.name, *self.models)]


@dataclass(frozen=True)
class Entries:
    """A file of a site's own entries."""

    known_good: list[Part]


@dataclass(frozen=True)
class Catalogue:
    known_good: list[Part]
    least_sizes: dict[Literal["cpu", "gpu"], dict[ReferenceKind, Sizes]]

    def named(self, name: str | None) -> Part | None:
        """The part with just this name."""
        return self._by_spelling.get(model_words(name or ""))

    def candidates(self, name: str | None) -> list[Part]:
        """The parts that a name can stand for. "H100" is any of three."""
        words = model_words(name or "")
        if words not in self._candidates:
            exact = self.named(name)
            self._candidates[words] = [exact] if exact else list(self._shortened_to(words))
        return self._candidates[words]

    def part_of(self, gpu: Gpu) -> Part | None:
        """A GPU's part. Where its name fits several, its memory may tell them apart."""
        parts = self.candidates(gpu.name)
        if len(parts) > 1 and (gbs := gpu.memory_gbs):
            parts = [part for part in parts if abs((part.design.memory_gbs or 0) / gbs - 1) < 0.03]
        return parts[0] if len(parts) == 1 else None

    def design_of(self, gpu: Gpu) -> Design:
        part = self.part_of(gpu)
        return part.design if part else _UNKNOWN

    def first_with(self, known: KnownSpeed) -> str:
        """The model that a range was entered for. Later parts may repeat it."""
        return next((part.name for part in self.known_good if known in part.speeds), "")

    def extended(self, entries: Iterable[Part]) -> "Catalogue":
        """This catalogue with a site's entries, which override only what they state."""
        parts = {spelling: part for part in self.known_good for spelling in part.spellings}
        for entry in entries:
            known = next((parts[name] for name in entry.spellings if name in parts), None)
            part = _overridden(known, entry) if known else entry
            parts |= dict.fromkeys(part.spellings, part)
        return replace(self, known_good=list({id(part): part for part in parts.values()}.values()))

    def _shortened_to(self, words: frozenset[str]) -> Iterable[Part]:
        for part in self.known_good:
            chip = re.search(r"\w*\d\w*", part.name.upper())
            is_named = part.design.memory_gbs and chip and chip[0] in words
            if is_named and words <= frozenset().union(*part.spellings):
                yield part

    @cached_property
    def _by_spelling(self) -> dict[frozenset[str], Part]:
        return {words: part for part in self.known_good for words in part.spellings if words}

    @cached_property
    def _candidates(self) -> dict[frozenset[str], list[Part]]:
        return {}


_UNKNOWN = Design()


@cache
def shipped_catalogue() -> Catalogue:
    return from_data(Catalogue, read_yaml(_FILE), _FILE)


def catalogue_of(runs: Iterable[RunInfo]) -> Catalogue:
    """The shipped catalogue with the entries that these runs stored; a later run's come first."""
    stored = (
        from_data(Entries, {KNOWN_GOOD: run.site[KNOWN_GOOD]}, f"run {run.id}")
        for run in runs
        if run.site.get(KNOWN_GOOD)
    )
    return shipped_catalogue().extended(part for own in stored for part in own.known_good)


def _overridden(known: Part, entry: Part) -> Part:
    stated = {name: fact for name, fact in vars(entry.design).items() if fact not in (None, "")}
    stated["tflops"] = known.design.tflops | entry.design.tflops
    models = [*known.models, entry.name, *entry.models]
    return Part(known.name, models, replace(known.design, **stated), entry.speeds + known.speeds)


@cache
def model_words(name: str) -> frozenset[str]:
    """A model's words, alike for "NVIDIA A100-SXM4-80GB" and "a100 80 GB SXM"."""
    text = re.sub(r"SXM\d", "SXM", re.sub(r"(\d) ?GI?B?\b", r"\1G", name.upper()))
    return frozenset(re.findall(r"[^\W_]+\+?", text.replace("RTX", "RTX "))) - _BRAND_WORDS
