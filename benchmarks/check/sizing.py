from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Needs, Target, UnsuitableError


def expand(params: Params, machine: Machine) -> list[Params]:
    return [{name: value for name, value in params.items() if name != "threads"}]


def needs(params: Params, target: Target) -> Needs:
    name = str(params["check"])
    if name not in target.site.checks:
        lines = f"checks: {{{'NAME' if name == 'each' else name}: COMMAND}}"
        raise UnsuitableError(f"it needs a check from the site. Add to the site file: `{lines}`")
    return Needs(step_seconds=target.site.checks[name].seconds)
