"""Puts what a Nextflow configuration says about jobs into the site, or refuses it.

lib/request.nf keeps these settings from Nextflow, so the planner and the jobs have one source.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.config.cluster_settings import SlurmSettings
from shakedown.config.sbatch_options import GPUS, TIME_LIMIT, WHOLE_NODES, as_site_keys
from shakedown.config.setup import Setup
from shakedown.core.decoding import from_data
from shakedown.core.errors import InputError
from shakedown.core.messages import say

COMPUTE_STAGES = ("PROBE", "BUILD", "MEASURE")  # the processes with the label `compute`
LAUNCH_STAGES = ("TOOLS", "VALIDATE", "PLAN", "IMAGES", "AGGREGATE", "REPORT")
LIKE_MEASURE = ("LAYERS", "SOAK")  # with that label too; a study has them in its place
_ALIASES = {"MEASURE": ["MEASURE_LATER", *LIKE_MEASURE]}
_CONTAINERS = "jobs start their own containers; use container.program and container.binds"
_LOCKS = "the software comes from Shakedown's locks; for the site's, use modules and --runtime host"
_ADVICE = {
    "time": TIME_LIMIT,
    "resourceLimits": "use slurm.time_limit and slurm.max_nodes",
    "accelerator": GPUS,
    **dict.fromkeys(["cpus", "memory"], WHOLE_NODES),
    "disk": "use slurm.options",
    **dict.fromkeys(["container", "containerOptions", "runOptions"], _CONTAINERS),
    **dict.fromkeys(["conda", "spack"], _LOCKS),
    "array": "the planner already gathers cases into few jobs",
    "storeDir": "no task may be reused, since the hardware may have changed",
}
_OBEYED = {"queue": "partition", "account": "account", "clusterOptions": "options"}


@dataclass(frozen=True)
class Setting:
    """One assignment in the merged configuration."""

    scope: str  # process, executor, apptainer or singularity
    selector: str  # such as withName:MEASURE, or empty
    key: str
    value: str | list[str] | None
    dynamic: bool = False  # a closure, which has no value until a task runs

    def __str__(self) -> str:
        return f"{self.scope}.{self.key}" + (f" ({self.selector})" if self.selector else "")

    @property
    def text(self) -> str:
        return " ".join(self.value) if isinstance(self.value, list) else self.value or ""

    @property
    def precedence(self) -> int:
        """Nextflow's order, weakest first: the executor scope, the process scope, label, name."""
        if self.selector:
            return 3 if self.selector.startswith("withName:") else 2
        return 1 if self.scope == "process" else 0

    def applies_to(self, stage: str) -> bool:
        if not self.selector:
            return True
        kind, _, pattern = (part.strip() for part in self.selector.partition(":"))
        names = [stage, *_ALIASES.get(stage, [])]
        if kind == "withLabel":
            names = ["compute" if stage in COMPUTE_STAGES else ""]
        try:
            found = any(re.fullmatch(pattern.removeprefix("!").strip(), name) for name in names)
        except re.error as error:
            raise _refusal(self, f"its selector is not understood: {error}") from None
        return found != pattern.startswith("!")


def with_config(setup: Setup, settings: list[Setting]) -> Setup:
    """The setup, with the configuration's partition, account and sbatch options in its site."""
    by_stage = {stage: _in_force(settings, stage) for stage in COMPUTE_STAGES + LAUNCH_STAGES}
    for stage, in_force in by_stage.items():
        for key, setting in in_force.items():
            _check(key, setting, stage, setup.options.scheduler)
    obeyed = [found for key in _OBEYED if (found := _of_every_job(key, by_stage))]
    if not obeyed:
        return setup
    if setup.options.scheduler != "slurm":
        raise _refusal(obeyed[0], "it needs -profile slurm")
    slurm = setup.site.slurm
    sources = dict.fromkeys(vars(slurm), "the site file")
    for setting in obeyed:
        for key, value in _site_keys(setting):
            slurm = _merged(slurm, key, value, setting, sources[key], setup)
            sources[key] = str(setting)
    return replace(setup, site=replace(setup.site, slurm=slurm))


def _in_force(settings: list[Setting], stage: str) -> dict[str, Setting]:
    """The settings of one stage, by directive. A null or empty value undoes a weaker one."""
    ordered = sorted(settings, key=lambda setting: setting.precedence)
    winners = {
        "executor" if setting.key == "name" else setting.key: setting
        for setting in ordered
        if setting.applies_to(stage)
    }
    return {key: setting for key, setting in winners.items() if setting.text.strip()}


def _check(key: str, setting: Setting, stage: str, scheduler: str) -> None:
    if key not in (*_OBEYED, "executor"):
        raise _refusal(setting, _ADVICE[key])
    if setting.dynamic:
        instead = f"slurm.{_OBEYED[key]}" if key in _OBEYED else "-profile slurm"
        raise _refusal(setting, f"the planner cannot read a closure; write text, or use {instead}")
    if stage in LAUNCH_STAGES:
        is_local = key == "executor" and setting.text == "local"
        if not (is_local or any(map(setting.applies_to, COMPUTE_STAGES))):
            raise _refusal(setting, f"{stage} always runs where Nextflow does")
    elif key == "executor" and setting.text != scheduler:
        if setting.text == "slurm":
            raise _refusal(setting, "it needs -profile slurm")
        if setting.text != "local":
            raise _refusal(setting, "use -profile slurm, or name the nodes under the key hosts")
        if setting.selector:  # as in Nextflow, the profile beats a mere default
            raise _refusal(setting, f"under -profile slurm, {stage} is a Slurm job")


def _of_every_job(key: str, by_stage: dict[str, dict[str, Setting]]) -> Setting | None:
    found = [by_stage[stage].get(key) for stage in COMPUTE_STAGES]
    given = [setting for setting in found if setting]
    if len({setting and setting.text for setting in found}) > 1:
        raise _refusal(
            max(given, key=lambda setting: setting.precedence),
            f"{', '.join(COMPUTE_STAGES)} must get the same nodes, so set it for all three "
            f"(withLabel: compute), or use slurm.{_OBEYED[key]}",
        )
    return given[0] if given else None


def _site_keys(setting: Setting) -> Iterator[tuple[str, str]]:
    if setting.key != "clusterOptions":
        yield _OBEYED[setting.key], setting.text
        return
    try:
        yield from as_site_keys(setting.text)
    except InputError as error:
        raise InputError(f"Nextflow's {setting}: {error}") from None


def _merged(
    slurm: SlurmSettings, key: str, text: str, setting: Setting, source: str, setup: Setup
) -> SlurmSettings:
    """`slurm`, with one more value. `source` is where its present value of that key came from."""
    value = getattr(from_data(SlurmSettings, {key: text}, f"Nextflow's {setting}, as slurm"), key)
    present = getattr(slurm, key)
    if key == "options":
        name = text.partition("=")[0]
        rival = next((one for one in present if one.partition("=")[0] == name), None)
        if rival not in (None, text):
            raise _refusal(setting, f"it has {text}, and slurm.options has {rival}")
        return slurm if rival else replace(slurm, options=present + value)
    if not present or present == value:
        return replace(slurm, **{key: value})
    option = getattr(setup.options, key, None)
    if option and present in (option, [option]):
        say(f"--{key} {option} replaces '{text}', from Nextflow's {setting}")
        return slurm
    shown = ",".join(present) if isinstance(present, list) else present
    raise _refusal(setting, f"it makes slurm.{key} '{text}', and {source} has '{shown}'")


def _refusal(setting: Setting, reason: str) -> InputError:
    return InputError(f"Nextflow's {setting} cannot be obeyed: {reason}")
