"""A variant is a named way of running the same case."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from shakedown.config.yaml_files import read_yaml
from shakedown.paths import PROJECT
from shakedown.schema import from_data


def _variable_name(name: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(name)):
        raise ValueError(f"'{name}' is not a valid name for an environment variable")
    return str(name)


Variables = dict[Annotated[str, _variable_name], str]


@dataclass(frozen=True)
class Variant:
    container: bool | None = None  # None: as the run's --runtime has it
    env: Variables = field(default_factory=dict)


def built_in_variants() -> dict[str, Variant]:
    path = PROJECT / "params" / "variants.yaml"
    return from_data(dict[str, Variant], read_yaml(path), path)
