import shlex

from shakedown.measure.recipes import OutsideCase, Recipe


def recipe(case: OutsideCase) -> Recipe:
    check = case.site.checks[str(case.params["check"])]
    # In a file, since a launch's command is recorded and this one may hold a password.
    script = f"cd {shlex.quote(check.folder)} || exit 127; {check.command}\n"
    return Recipe(["bash", "-e", "check.sh"], {"check.sh": script})
