"""The pipeline's parameters and profiles, which `shakedown run` and `nextflow run` share."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from shakedown.config.cluster_settings import Name, matching
from shakedown.config.quantities import SecondsOrZero
from shakedown.config.site import Runtime
from shakedown.config.sizes import Size
from shakedown.core.decoding import Parsed, convert
from shakedown.core.errors import InputError, suggest

SET_BY_PROFILES = ("scheduler", "engine")
# Those of nextflow.config, for the commands that must know them before Nextflow starts.
PROFILES: dict[str, dict[str, str]] = {
    "local": {"scheduler": "local"},
    "slurm": {"scheduler": "slurm"},
    "test": {"size": "smoke"},
    "apptainer": {"engine": "apptainer"},
    "singularity": {"engine": "singularity"},
}
_NO_PROFILE = "standard"  # as Nextflow calls it


def _option(default: object, metavar: str, text: str) -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": text})


def _count_or_list(written: object) -> int | str:
    what = "a number of nodes, or a node list such as gpu[01-16]"
    text = str(matching(r"\w[\w.,\[\]-]*", what)(str(written)))
    if re.fullmatch(r"0*[1-9]\d{0,5}", text):
        return int(text)
    if re.fullmatch(r"[\d.,-]+", text):
        raise ValueError(f"{written!r} is not {what}")
    return text


@dataclass(frozen=True)
class Options:
    study: str = _option("quick", "NAME|FILE", "what to run")
    site: str | None = _option(None, "FILE", "where to run, and what cannot be probed")
    outdir: str = _option("results", "DIR", "receives the database, the reports and the logs")
    size: Size = _option("standard", "SIZE", "smoke, standard, full or source")
    runtime: Runtime = _option(
        "container",
        "RUNTIME",
        "container; native (the same software, no container); or host (the site's own software)",
    )
    scheduler: Literal["local", "slurm"] = _option("local", "NAME", "-profile slurm sets this")
    engine: Literal["any", "apptainer", "singularity"] = _option(
        "any", "NAME", "-profile apptainer or singularity sets this"
    )
    partition: Name | None = _option(None, "NAME", "the Slurm partition")
    account: Name | None = _option(None, "NAME", "the Slurm account")
    nodes: Annotated[int | str, Parsed(_count_or_list)] | None = _option(
        None, "N|LIST", "under Slurm, the nodes of the largest job, or which nodes to use"
    )
    report: bool = _option(True, "true|false", "whether to render the report")
    system: str | None = _option(None, "NAME", "the machine's name in the results")
    labels: str | None = _option(None, "KEY=VALUE,…", "what sets this configuration apart")
    only: str | None = _option(
        None, "LIST", "benchmarks, node:NAME, node:idle, gpu:INDEX to measure"
    )
    skip: str | None = _option(None, "LIST", "benchmarks, node:NAME and gpu:INDEX to leave out")
    soak: SecondsOrZero | None = _option(
        None, "TIME", "how long the study's soak lasts, such as 8h, or off; 24h at --size full"
    )
    retest: str | None = _option(
        None, "NODES|failed", "measure these nodes again, and keep the folder's other results"
    )
    benchmarks: str | None = _option(None, "DIR", "a folder of your own benchmarks")

    @property
    def node_count(self) -> int | None:
        """--nodes, if it is a number and not a list."""
        return self.nodes if isinstance(self.nodes, int) else None

    def as_arguments(self, *, without: tuple[str, ...] = ()) -> str:
        """Those that differ from their defaults, as a command line."""
        values: dict[str, list[str]] = {}
        for option in fields(self):
            value = getattr(self, option.name)
            if value != option.default and option.name not in without:
                flag = "-profile" if option.name in SET_BY_PROFILES else f"--{option.name}"
                values.setdefault(flag, []).append("false" if value is False else str(value))
        return shlex.join(word for flag, own in values.items() for word in (flag, ",".join(own)))


def read_options(params: Mapping[str, object]) -> Options:
    """The options from Nextflow's parameters, which are text or, if older, numbers and booleans."""
    kinds = {option.name: option.type for option in fields(Options)}
    values = {}
    for name, value in params.items():
        if name not in kinds:
            hint = suggest(f"--{name}", (f"--{known}" for known in kinds))
            raise InputError(f"unknown option '--{name}'; {hint}")
        # Nextflow makes "true" of an option that is given no value.
        if kinds[name] is not bool and str(value).lower() in ("true", ""):
            raise InputError(f"--{name} needs a value")
        if value is not None:
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            values[name] = convert(kinds[name], text, f"--{name}")
    options = Options(**values)
    if options.engine != "any" and options.runtime != "container":
        raise InputError(
            f"-profile {options.engine} runs containers, and the runtime '{options.runtime}' "
            "does not; leave one out"
        )
    return options


def profile_params(profiles: str | None, *, allow_unknown: bool = False) -> dict[str, object]:
    """The parameters that a list such as `slurm,test` sets. A user's config may define others."""
    params: dict[str, object] = {}
    for name in filter(None, (profiles or "").split(",")):
        if name not in PROFILES and profiles != _NO_PROFILE and not allow_unknown:
            raise InputError(f"-profile: there is no profile '{name}'; {suggest(name, PROFILES)}")
        for key, value in PROFILES.get(name, {}).items():
            if params.setdefault(key, value) != value:
                raise InputError(f"-profile: choose one of {params[key]} and {name}")
    return params


def parse_labels(text: str | None) -> dict[str, str]:
    """The keys and values of --labels."""
    labels: dict[str, str] = {}
    for item in filter(str.strip, (text or "").split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if not (key and value):
            raise InputError(f"--labels: expected KEY=VALUE, found '{item.strip()}'")
        if key in labels:
            raise InputError(f"--labels: '{key}' is given twice")
        labels[key] = value
    return labels
