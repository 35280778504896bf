import shlex

from shakedown.measure.recipes import OutsideCase, Recipe

# Within a pipeline or after `!`, a command that is not found would otherwise pass the check.
_UNLESS_FOUND = (
    "trap 'exit 127' USR1; "
    'command_not_found_handle() { echo "$1: command not found" >&2; kill -USR1 $$; return 127; }'
)


def recipe(case: OutsideCase) -> Recipe:
    check = case.site.checks[str(case.params["check"])]
    # In a file, since a launch's command is recorded and this one may hold a password.
    script = f"{_UNLESS_FOUND}; cd {shlex.quote(check.folder)} || exit 127; {check.command}\n"
    return Recipe(["bash", "-e", "check.sh"], {"check.sh": script})
