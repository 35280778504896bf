"""From an external program's command to one that runs it with its software, in its folder."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shakedown.build.external import site_modules
from shakedown.build.program import Program
from shakedown.config.site import Site
from shakedown.measure.rank_script import with_variables
from shakedown.plan.types import Toolchain
from shakedown.software.containers import Engine, bind
from shakedown.software.image_layout import PROGRAMS_INSIDE, WORK_INSIDE, prefix_inside
from shakedown.software.prefixes import ACTIVATE, with_modules

_SCRIPT = "enter.sh"


@dataclass(frozen=True)
class EnvironmentWrapper:
    scratch: Path
    toolchain: Toolchain
    program: Program
    site: Site
    engine: Engine | None
    read_in_place: Path | None  # a dataset's folder

    @property
    def work(self) -> str:
        """The scratch folder, as the program sees it."""
        return WORK_INSIDE if self.program.image else str(self.scratch)

    @property
    def folder(self) -> str:
        """The benchmark's folder, as the program sees it."""
        return PROGRAMS_INSIDE if self.program.image else str(self.program.folder)

    @property
    def prefix(self) -> str | None:
        """Our lock's packages, as the program sees them."""
        ours = self.toolchain.environment
        return ours and (prefix_inside(ours) if self.program.image else self.program.prefix)

    def container(self, more_binds: Sequence[str] = ()) -> list[str]:
        engine, supplied = self.program.engine or self.engine, self.toolchain.supplied
        if not (self.program.image and engine):
            return []
        binds = [bind(self.scratch, WORK_INSIDE, "rw")]
        binds.append(bind(Path(self.program.folder or ""), PROGRAMS_INSIDE))
        if self.read_in_place:
            binds.append(bind(self.read_in_place, str(self.read_in_place)))
        binds += [*self.site.container.binds, *(supplied.binds if supplied else []), *more_binds]
        options = ["--nv"] if self.toolchain.device == "gpu" else []
        return engine.exec_command(Path(self.program.image), binds, options)

    def wrap(
        self,
        folder: str,
        variables: dict[str, str],
        command: list[str],
        preloaded: Sequence[str] = (),
    ) -> list[str]:
        """The command with its variables and folder, to run within any container."""
        entry = ["/bin/sh", f"{self.work}/{_SCRIPT}", f"{self.work}/{folder}"]
        # Or env would take a program with '=' in its path for a variable.
        as_is = ["/bin/sh", "-c", 'exec "$@"', "sh"] if "=" in command[0] else []
        return [*entry, *with_variables(variables, Path(self.folder), preloaded), *as_is, *command]

    def write_script(self) -> None:
        """Write the script that enters the software. It may hold a key, so is not recorded."""
        lines = ['cd "$1" || exit', "shift"]
        loaded = with_modules(site_modules(self.toolchain, self.site), os.environ)
        for name, value in sorted(loaded.items() - os.environ.items()):
            if re.fullmatch(r"[A-Za-z]\w*", name) and name not in ("PWD", "SHLVL"):
                lines.append(f"export {name}={shlex.quote(value)}")
        activation = []
        if prefix := self.prefix:
            activation = [f"{prefix}/bin/bash", "-c", ACTIVATE, "activate", prefix]
            lines += ["unset PYTHONPATH PYTHONHOME", "export PYTHONNOUSERSITE=1"]
        lines.append(f'exec {shlex.join(activation)} "$@"\n')
        (self.scratch / _SCRIPT).write_text("\n".join(lines))
