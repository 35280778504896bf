"""Each schema, and the file that keeps it."""

import json
import typing
from collections.abc import Mapping
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import TypeAdapter

from shakedown.acceptance.criteria import Criteria
from shakedown.config.benchmarks import Benchmark
from shakedown.config.options import SET_BY_PROFILES, Options
from shakedown.config.site import Site
from shakedown.config.study import Study
from shakedown.core.errors import ShakedownError
from shakedown.core.paths import PROJECT
from shakedown.json_schemas.generator import Generator, Schema, closed_object, reference
from shakedown.json_schemas.study import complete_study
from shakedown.machine import PEAK_UNITS

DESCRIPTIONS = Path(__file__).with_name("descriptions.yaml")
_SHORT = 100
_READ_INTO = {"study": Study, "site": Site, "criteria": Criteria}
FILES = {name: PROJECT / "schemas" / f"{name}.schema.json" for name in _READ_INTO} | {
    "pipeline": PROJECT / "nextflow_schema.json"
}
_FORMATS = {"FILE": "file-path", "DIR": "directory-path"}
_EXAMPLES = {
    "study": ["gpu-server", "our-study.yaml"],
    "nodes": ["gpu[01-16]", "4"],
    "labels": ["bios=1.4,cooling=liquid"],
    "only": ["stream,gpu:3"],
    "skip": ["burn,node:gpu017"],
    "retest": ["gpu[07,12]", "failed"],
}


def schema_text(name: str, benchmarks: Mapping[str, Benchmark]) -> str:
    schema = _pipeline_schema() if name == "pipeline" else _file_schema(name, benchmarks)
    return _laid_out(schema, "") + "\n"


def _laid_out(value: object, indent: str) -> str:
    """JSON with short values on one line, which makes it a quarter as long."""
    line, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if len(line) <= _SHORT or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        items = [inner + _laid_out(item, inner) for item in value]
    else:
        items = [f"{inner}{json.dumps(key)}: {_laid_out(value[key], inner)}" for key in value]
    return line[0] + "\n" + ",\n".join(items) + "\n" + indent + line[-1]


def _file_schema(name: str, benchmarks: Mapping[str, Benchmark]) -> Schema:
    generator = Generator(yaml.safe_load(DESCRIPTIONS.read_bytes()))
    schema = generator.generate(TypeAdapter(_READ_INTO[name]).core_schema)
    if generator.undescribed:
        raise ShakedownError(f"describe {', '.join(generator.undescribed)} in {DESCRIPTIONS}")
    definitions = {**schema.pop("$defs"), _READ_INTO[name].__name__: schema}
    if name == "study":
        complete_study(definitions, benchmarks)
    if name == "site":
        definitions["Declared"]["properties"]["peaks"] |= _peaks()
    whole = definitions.pop(_READ_INTO[name].__name__)
    if name == "criteria":
        definitions["Criterion"]["anyOf"] = [{"required": [n]} for n in ("min", "max", "equals")]
        whole |= {"type": ["object", "array"], "items": reference("Criterion")}  # only the clauses
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Written by `shakedown schema`. Do not edit.",
        "title": f"Shakedown {name} file",
        **whole,
        "definitions": dict(sorted(definitions.items())),
    }


def _peaks() -> Schema:
    number = {"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": r"^[.]?\d"}
    return closed_object(
        {
            name: {"description": f"In {unit}, unless a unit is given.", **number}
            for name, unit in PEAK_UNITS.items()
        }
    )


def _pipeline_schema() -> Schema:
    """nextflow_schema.json: the pipeline's parameters, in the form that Nextflow's tools read."""
    properties = {option.name: _parameter(option) for option in fields(Options)}
    for name in SET_BY_PROFILES:
        del properties[name]["default"]  # a launch form would send it, and override the profile
        properties[name]["hidden"] = True
    properties["help"] = {"type": "boolean", "description": "list the options", "hidden": True}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": "nextflow_schema.json",
        "title": "Shakedown's parameters",
        "description": "Benchmarks a GPU server or a cluster, and writes its evaluation report",
        "type": "object",
        "additionalProperties": False,
        "properties": properties,
    }


def _parameter(option: Field[Any]) -> Schema:
    schema: Schema = {
        "type": "boolean" if option.type is bool else "string",
        "description": option.metadata["help"],
    }
    if typing.get_origin(option.type) is Literal:
        schema["enum"] = list(typing.get_args(option.type))
    optional = {
        "format": _FORMATS.get(option.metadata["metavar"]),
        "default": option.default,
        "examples": _EXAMPLES.get(option.name),
    }
    return schema | {keyword: value for keyword, value in optional.items() if value is not None}
