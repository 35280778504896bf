"""Running build commands with a toolchain's compilers and nothing else."""

import os
from dataclasses import dataclass
from pathlib import Path

from shakedown.commands import output_if_any, output_of
from shakedown.environment.containers import Engine, bind, engine_environment
from shakedown.environment.images import Image, image_of
from shakedown.environment.locks import lock_sha256, locked_versions
from shakedown.environment.prefixes import ACTIVATE, install_prefix
from shakedown.plan.model import Toolchain

_REPORTED_PACKAGES = {"libopenblas": "OpenBLAS", "libcublas": "cuBLAS", "nccl": "NCCL"}
_INSIDE = Path("/shakedown/work")


@dataclass(frozen=True)
class Shell:
    """The site's own compilers, as they are on PATH."""

    def folder_seen_as(self, work: Path) -> Path:
        return work

    def run(self, command: list[str], work: Path, purpose: str) -> None:
        output_of(command, purpose)

    def identity(self) -> list[str | None]:
        """Changes when the site loads another compiler or library."""
        tools = [os.environ.get("CXX", "c++"), os.environ.get("CUDACXX", "nvcc"), "mpirun"]
        paths = ["CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "BLA_VENDOR"]
        versions = [output_if_any([tool, "--version"]) for tool in tools]
        return versions + [os.environ.get(name) for name in paths]

    def software(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True)
class LockedShell(Shell):
    environment: str

    def identity(self) -> list[str | None]:
        return [lock_sha256(self.environment)]

    def software(self) -> dict[str, str]:
        versions = locked_versions(self.environment)
        return {
            title: versions[key] for key, title in _REPORTED_PACKAGES.items() if key in versions
        }

    @staticmethod
    def _activated(prefix: Path, work: Path, command: list[str]) -> list[str]:
        # Without conda's flags, which build for the oldest x86-64 processors.
        plain = ["env", "-u", "CFLAGS", "-u", "CXXFLAGS", "-u", "CPPFLAGS", f"TMPDIR={work}"]
        plain += [f"CMAKE_PREFIX_PATH={prefix}", f"HOME={work}"]
        return [f"{prefix}/bin/bash", "-c", ACTIVATE, "activate", str(prefix), *plain, *command]


@dataclass(frozen=True)
class PrefixShell(LockedShell):
    prefix: Path

    def run(self, command: list[str], work: Path, purpose: str) -> None:
        output_of(self._activated(self.prefix, work, command), purpose, {"PATH": os.defpath})

    def identity(self) -> list[str | None]:
        return [*super().identity(), str(self.prefix)]  # programs find their libraries by this path


@dataclass(frozen=True)
class ImageShell(LockedShell):
    """Sees only the image: a program that had seen a prefix would load its libraries later."""

    engine: Engine
    image: Image

    def folder_seen_as(self, work: Path) -> Path:
        return _INSIDE

    def run(self, command: list[str], work: Path, purpose: str) -> None:
        binds = [bind(work, str(_INSIDE), "rw")]
        start = self.engine.exec_command(self.image.path, binds, ["--contain", "--cleanenv"])
        inside = self._activated(Path("/opt") / self.environment, _INSIDE, command)
        output_of([*start, *inside], purpose, engine_environment())

    def identity(self) -> list[str | None]:
        return [*super().identity(), self.image.content_sha256]


def shell_for(toolchain: Toolchain, engine: Engine | None) -> Shell:
    if toolchain.environment is None:
        return Shell()
    if toolchain.runtime == "container" and engine:
        return ImageShell(toolchain.environment, engine, image_of(toolchain.environment, engine))
    return PrefixShell(toolchain.environment, install_prefix(toolchain.environment))
