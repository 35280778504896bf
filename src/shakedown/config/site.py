"""A site says where to run, and what the probe cannot find out about it."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from shakedown.config.catalogue import Part
from shakedown.config.cluster_settings import (
    Bind,
    Inventory,
    MpiSettings,
    Name,
    SlurmSettings,
    words,
)
from shakedown.config.programs import SiteCheck, Supplied, command_words
from shakedown.config.quantities import Seconds, SecondsOrZero
from shakedown.config.storage import StorageSettings
from shakedown.config.variants import VariableNames, Variables
from shakedown.config.yaml_files import read_yaml
from shakedown.core.decoding import Parsed, from_data, normal_key
from shakedown.core.errors import InputError, suggest
from shakedown.core.units import parse_quantity
from shakedown.machine import PEAK_UNITS, Declared

Runtime = Literal["container", "native", "host"]


def _peak(name: str, written: object) -> float:
    if name not in PEAK_UNITS:
        raise ValueError(f"unknown peak '{name}'; {suggest(name, PEAK_UNITS)}")
    value, unit = (written, "") if isinstance(written, float) else parse_quantity(str(written))
    if unit not in ("", PEAK_UNITS[name]) or value <= 0:
        raise ValueError(f"the peak '{name}' must be a positive figure in {PEAK_UNITS[name]}")
    return value


def _peaks_in_our_units(declared: object) -> object:
    if not isinstance(declared, dict):
        return declared
    return {
        key: {normal_key(name): _peak(normal_key(name), peak) for name, peak in value.items()}
        if normal_key(key) == "peaks" and isinstance(value, dict)
        else value
        for key, value in declared.items()
    }


def _check_keys(written: object) -> object:
    if isinstance(written, list):
        raise ValueError("expected a command as one text; put one that starts with [ in quotes")
    return {"command": written} if isinstance(written, str) else written


_Names = Annotated[list[Name], Parsed(words)]
_Command = Annotated[list[str], Parsed(command_words)]
_Check = Annotated[SiteCheck, Parsed(_check_keys)]


@dataclass(frozen=True)
class ContainerSettings:
    program: str | None = None  # Apptainer or Singularity, if not the one on PATH
    binds: list[Bind] = field(default_factory=list)  # as for --bind; their libraries may be loaded


@dataclass(frozen=True)
class PowerSettings:
    """How to read a node's wall power, and how to spare the supply."""

    ipmi: list[str] = field(default_factory=lambda: ["ipmitool", "dcmi", "power", "reading"])
    command: list[str] = field(default_factory=list)  # run on the node; prints its watts
    interval: Seconds = 1.0  # between two readings of either
    stagger: SecondsOrZero | None = None  # between two nodes' starts of a heavy load


@dataclass(frozen=True)
class Site:
    system: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    benchmarks: list[str] = field(default_factory=list)  # folders of the site's own
    env: Variables = field(default_factory=dict)
    safe_env: VariableNames = field(default_factory=list)  # whose values may be recorded
    container: ContainerSettings = field(default_factory=ContainerSettings)
    modules: list[Name] = field(default_factory=list)  # loaded wherever we probe, build or measure
    cpu_target: Literal["native", "x86-64-v2", "x86-64-v3"] = "native"
    slurm: SlurmSettings = field(default_factory=SlurmSettings)
    hosts: _Names = field(default_factory=list)  # the nodes, where there is no Slurm
    inventory: list[Inventory] = field(default_factory=list)
    remote_shell: _Command = field(default_factory=lambda: ["ssh", "-o", "BatchMode=yes"])
    mpi: MpiSettings = field(default_factory=MpiSettings)
    programs: dict[str, list[Supplied]] = field(default_factory=dict)  # its builds, by benchmark
    datasets: dict[str, dict[Name, str]] = field(default_factory=dict)  # by benchmark, then name
    checks: dict[Name, _Check] = field(default_factory=dict)
    storage: StorageSettings = field(default_factory=StorageSettings)
    power: PowerSettings = field(default_factory=PowerSettings)
    declared: Annotated[Declared, Parsed(_peaks_in_our_units)] = field(default_factory=Declared)
    known_good: list[Part] = field(default_factory=list)


def load_site(path: Path | None) -> Site:
    if path is None:
        return Site()
    site = from_data(Site, read_yaml(path), path)
    if dimms := site.declared.dimms:
        for name in ("count", "channels", "speed_mts"):
            if getattr(dimms, name) <= 0:
                raise InputError(f"{path}: declared.dimms: {name} must be above zero")
    return _with_whole_paths(site, path.parent)


def _with_whole_paths(site: Site, folder: Path) -> Site:
    def whole(name: str) -> str:
        # As in a shell, links stay, and so does the ~name of nobody known.
        return os.path.abspath(folder / os.path.expanduser(name))  # noqa: PTH100, PTH111

    def located(build: Supplied) -> Supplied:
        # A bare name is looked for on PATH, and an image has its own files.
        is_ours = build.path and "/" in build.path and not build.in_container
        path = whole(build.path or "") if is_ours else build.path
        return replace(build, path=path, image=build.image and whole(build.image))

    def on_node(name: str | None) -> str | None:
        return whole(name) if name and not name.startswith("$") else name

    local, shared = on_node(site.storage.local), on_node(site.storage.shared)
    return replace(
        site,
        storage=replace(site.storage, local=local, shared=shared),
        checks={name: replace(own, folder=whole(own.folder)) for name, own in site.checks.items()},
        benchmarks=[str(Path(whole(name)).resolve()) for name in site.benchmarks],
        programs={name.lower(): list(map(located, own)) for name, own in site.programs.items()},
        datasets={
            benchmark.lower(): {name: whole(path) for name, path in own.items()}
            for benchmark, own in site.datasets.items()
        },
    )
