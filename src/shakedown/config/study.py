"""A study says what to run and what its report holds. It is portable between sites."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from shakedown.config.benchmarks import Benchmark
from shakedown.config.quantities import Count, Seconds, SecondsOrZero
from shakedown.config.report_options import ReportOptions
from shakedown.config.sizes import Size, mapping_at_size
from shakedown.config.variants import VariableNames, Variant, built_in_variants
from shakedown.config.yaml_files import read_yaml
from shakedown.core.decoding import SchemaError, from_data, naming, normal_key
from shakedown.core.errors import InputError, suggest
from shakedown.core.paths import PROJECT
from shakedown.model import SOAK

STUDIES = PROJECT / "params" / "studies"
DEFAULT_VARIANT = "default"
INVENTORY = "inventory"  # the first layer of any study that has them
_SHARE_OF_SOAK = 60  # seconds, of an experiment that states none
NOT_BY_SIZE = ("report", "variants")


@dataclass(frozen=True)
class Experiment:
    """One benchmark over every combination of its parameters' values and its variants."""

    benchmark: str
    params: dict[str, Any] = field(default_factory=dict)
    variants: list[str] = field(default_factory=list)
    repeats: Count | None = None
    seconds: Seconds | None = None
    duration: Seconds | None = None  # of all its cases and launches together
    time_limit: Seconds | None = None
    oversubscribe: bool = False  # more ranks than cores or GPUs run flagged, and are not skipped
    energy: bool = False  # sample long enough for the meters, and say which are missing
    profile: bool = False  # an extra launch, under the MPI profiler
    # Elsewhere it is left out, and not skipped.
    only_with: Literal["several-gpus", "several-nodes"] | None = field(default=None, repr=False)
    layer: str | None = None
    max_repeats: Count | None = None  # of a suspect, or of a result that is close to its limit
    # What the site does not supply is left out, and not skipped. It changes no launch.
    if_supplied: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Study:
    name: str = ""
    question: str = ""
    experiments: list[Experiment] = field(default_factory=list)
    variants: dict[str, Variant] = field(default_factory=dict)
    safe_env: VariableNames = field(default_factory=list)  # whose values may be recorded
    repeats: Count | None = None
    time_limit: Seconds | None = None
    soak: SecondsOrZero | None = None  # the time of the layer of that name
    report: ReportOptions = field(default_factory=ReportOptions)
    file: str = ""

    @property
    def folder(self) -> Path:
        return Path(self.file).parent

    @property
    def layers(self) -> list[str]:
        """The layers in their order, or none."""
        named = [experiment.layer for experiment in self.experiments if experiment.layer]
        return list(dict.fromkeys([INVENTORY, *named])) if named else []


def study_names() -> list[str]:
    return sorted(path.stem for path in STUDIES.glob("*.yaml"))


def load_study(name_or_path: str, size: Size = "standard") -> Study:
    path = _find(name_or_path)
    data = read_yaml(path)
    if isinstance(data, dict):
        fixed = {key: data.pop(key) for key in list(data) if normal_key(key) in NOT_BY_SIZE}
        with naming(path):
            data = mapping_at_size(data, size) | fixed
    study = from_data(Study, data, path)
    return replace(study, name=study.name or path.stem, file=str(path.resolve()))


def checked_study(study: Study, benchmarks: Mapping[str, Benchmark]) -> Study:
    """The study with its names checked, its sweeps typed and the variants that it uses defined."""
    if not study.experiments:
        raise InputError(f"{study.file}: the study has no experiments")
    variants = built_in_variants() | study.variants
    with naming(study.file):
        experiments = [
            _checked(experiment, f"experiments[{number}]", benchmarks, variants)
            for number, experiment in enumerate(study.experiments, 1)
        ]
        _check_layers(experiments)
    used = {name: variants[name] for experiment in experiments for name in experiment.variants}
    used[DEFAULT_VARIANT] = variants[DEFAULT_VARIANT]  # for the preflight
    return replace(study, experiments=experiments, variants=used)


def _find(name_or_path: str) -> Path:
    if name_or_path in study_names():
        return STUDIES / f"{name_or_path}.yaml"
    if not Path(name_or_path).exists():
        hint = suggest(Path(name_or_path).stem, study_names())
        raise InputError(f"--study: there is no study or file '{name_or_path}'; {hint}")
    return Path(name_or_path)


def _checked(
    experiment: Experiment,
    key: str,
    benchmarks: Mapping[str, Benchmark],
    variants: Mapping[str, Variant],
) -> Experiment:
    name = experiment.benchmark.lower()
    if name not in benchmarks:
        raise SchemaError(
            f"{key}.benchmark",
            f"unknown benchmark '{experiment.benchmark}'; {suggest(name, benchmarks)}",
        )
    for variant in experiment.variants:
        if variant not in variants:
            raise SchemaError(
                f"{key}.variants", f"unknown variant '{variant}'; {suggest(variant, variants)}"
            )
    if experiment.duration and experiment.seconds:
        raise SchemaError(f"{key}.duration", "give either this or `seconds`, not both")
    if experiment.duration and benchmarks[name].is_read_from_log:
        raise SchemaError(f"{key}.duration", f"{name} runs for as long as its problem takes")
    if benchmarks[name].endurance and experiment.seconds:
        experiment = replace(experiment, duration=experiment.seconds, seconds=None)
    sweeps = _sweeps(experiment.params, benchmarks[name], f"{key}.params")
    chosen = list(dict.fromkeys(experiment.variants)) or [DEFAULT_VARIANT]
    layer = experiment.layer and experiment.layer.strip().lower()
    if layer == SOAK and not benchmarks[name].is_read_from_log:
        share = experiment.duration or experiment.seconds or _SHARE_OF_SOAK
        experiment = replace(experiment, duration=share, seconds=None)
    return replace(experiment, benchmark=name, params=sweeps, variants=chosen, layer=layer)


def _check_layers(experiments: list[Experiment]) -> None:
    has_layers = any(experiment.layer for experiment in experiments)
    for number, experiment in enumerate(experiments, 1):
        key = f"experiments[{number}]"
        if has_layers and not experiment.layer:
            raise SchemaError(key, "it names no layer, and other experiments do")
        if has_layers and not re.fullmatch(r"\w[\w-]{0,39}", experiment.layer or ""):
            raise SchemaError(f"{key}.layer", "expected one word, such as node")
        if experiment.max_repeats and not has_layers:
            raise SchemaError(f"{key}.max_repeats", "only a study with layers measures again")


def _sweeps(written: Mapping[str, object], benchmark: Benchmark, key: str) -> dict[str, Any]:
    parameters = benchmark.parameters
    given = {normal_key(name): value for name, value in written.items()}
    for name in given.keys() - parameters.keys():
        hint = suggest(name, parameters)
        raise SchemaError(key, f"{benchmark.name} has no parameter '{name}'; {hint}")
    sweeps = {}
    for name, parameter in parameters.items():
        if name in given or parameter.default is not None:
            try:
                sweeps[name] = parameter.values(given.get(name, parameter.default))
            except (ValueError, InputError) as error:
                raise SchemaError(f"{key}.{name}", str(error)) from None
    return sweeps
