"""Puts markers in place of the values of a site or a study that may be secrets.

A marker is `(withheld TAG)`. Within a run the tag changes whenever the value does, so fingerprints
need only the marker. It cannot be computed from the value alone, so no guess can be tested on it.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from shakedown.config.setup import Setup
from shakedown.config.site import PowerSettings, Site
from shakedown.config.yaml_files import parse_yaml
from shakedown.core.decoding import normal_key
from shakedown.measure.recorded_variables import TUNING

WITHHELD = "(withheld)"
ARGUMENT = ""  # in place of a variable's name, for a site's check or a word of a meter's command
_MARKER = re.compile(r"\(withheld(?: [0-9a-f]+)?\)")

Change = Callable[[str, str], str]  # from a variable's name and value, to its new value


def is_marker(value: str) -> bool:
    return bool(_MARKER.fullmatch(value))


def marker(tag: str) -> str:
    return f"(withheld {tag})"


@dataclass(frozen=True)
class Policy:
    """Which values may be recorded."""

    listed: frozenset[str]

    @classmethod
    def of(cls, setup: Setup) -> "Policy":
        return cls(frozenset(setup.study.safe_env + setup.site.safe_env))

    def exposes(self, name: str, value: str) -> bool:
        """Whether recording this value could give a secret away."""
        is_safe = name in TUNING or name in self.listed
        return bool(value.strip()) and not is_safe and not is_marker(value)


def with_values(data: Any, change: Change, key: str = "") -> Any:
    """A set-up, a plan or a part of one, as JSON, with each value that may be a secret changed."""
    if isinstance(data, dict):
        # A variant or a benchmark may be called env too, but what it holds is not text.
        if key == "env" and all(isinstance(value, str) for value in data.values()):
            return {name: change(name, value) for name, value in data.items()}
        if key == "checks" and all(isinstance(v, dict) and "command" in v for v in data.values()):
            return {n: v | {"command": change(ARGUMENT, v["command"])} for n, v in data.items()}
        if key in ("labels", "declared", "report", "params", "machine"):
            return data
        return {
            name: _with_arguments(value, change)
            if (key, name) in (("power", "ipmi"), ("power", "command"))
            else with_values(value, change, "" if key == "variants" else name)
            for name, value in data.items()
        }
    return [with_values(item, change) for item in data] if isinstance(data, list) else data


def _with_arguments(command: Any, change: Change) -> Any:
    """A meter's command with its arguments changed, since one may be a password."""
    if not isinstance(command, list) or command == PowerSettings().ipmi:
        return command
    return command[:1] + [change(ARGUMENT, word) for word in command[1:]]


def values_in(data: Any) -> list[tuple[str, str]]:
    """The names and values that `with_values` would change, each once."""
    found: dict[tuple[str, str], None] = {}

    def note(name: str, value: str) -> str:
        found[name, value] = None
        return value

    with_values(data, note)
    return list(found)


def without_tags(data: Any) -> Any:
    """The data with bare markers, for comparing runs: a tag means nothing outside its own."""
    return with_values(data, lambda _, value: WITHHELD if is_marker(value) else value)


def used_site(setup: Setup) -> Site:
    """The site without its entries for other benchmarks, and for other ways to reach nodes."""
    site, unset = setup.site, Site()
    if setup.options.scheduler == "slurm":
        site = replace(site, hosts=unset.hosts)
    else:
        site = replace(site, slurm=unset.slurm)
    used = setup.benchmarks.values()
    return replace(
        site,
        checks=site.checks if any(each.runs_site_checks for each in used) else {},
        storage=site.storage if any(each.loads_scratch for each in used) else unset.storage,
        remote_shell=site.remote_shell if site.hosts else unset.remote_shell,
        programs={name: own for name, own in site.programs.items() if name in setup.benchmarks},
        datasets={name: own for name, own in site.datasets.items() if name in setup.benchmarks},
    )


def kept_study(content: bytes, used: Collection[str], change: Change) -> bytes:
    """A study's file. One that speaks of `env` loses its comments and its unused variants."""
    if not _speaks_of_env(content):
        return content
    study = _mapping(content)
    for key in study:
        if normal_key(key) == "variants":
            own = {name: each for name, each in (study[key] or {}).items() if name in used}
            study[key] = _with_env(own, change)
    return _as_yaml(study)


def kept_variants(content: bytes, change: Change) -> bytes:
    """The file of built-in variants, to which a user may have added."""
    variants = _mapping(content)
    changed = _with_env(variants, change)
    return content if changed == variants else _as_yaml(changed)


def _speaks_of_env(content: bytes) -> bool:
    return b"env" in content.replace(b"\0", b"").lower()  # it may be UTF-16


def _with_env(variants: Mapping[str, Any], change: Change) -> dict[str, Any]:
    def changed(key: str, value: Any) -> Any:
        if normal_key(key) != "env" or not isinstance(value, dict):
            return value
        return {name: change(name, str(text or "")) for name, text in value.items()}

    return {
        name: variant and {key: changed(key, value) for key, value in variant.items()}
        for name, variant in variants.items()
    }


def _mapping(content: bytes) -> dict[str, Any]:
    data = parse_yaml(content, Path("the run's study"))
    return data if isinstance(data, dict) else {}


def _as_yaml(data: object) -> bytes:
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True).encode()
