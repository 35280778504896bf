"""An environment's spec, and the lock solved from it."""

import json
import os
from pathlib import Path

from shakedown.commands import output_of
from shakedown.files import file_sha256, write_atomically
from shakedown.paths import PROJECT, cache_dir

CONTAINERS = PROJECT / "containers"
INSTALLER = PROJECT / "bin" / "shakedown-prefix"
_HEADER = "# Solved from spec.txt by `shakedown environment lock`. Do not edit.\n"


def environment_names() -> list[str]:
    return sorted(spec.parent.name for spec in CONTAINERS.glob("*/spec.txt"))


def lock_path(name: str) -> Path:
    return CONTAINERS / name / "linux-64.lock"


def lock_sha256(name: str) -> str:
    return file_sha256(lock_path(name))


def locked_versions(name: str) -> dict[str, str]:
    fields = (line.split("=") for line in _lines(lock_path(name)))
    return {package: version for package, version, *_ in fields}


def refresh_locks(names: list[str]) -> list[str]:
    """Solve these specs again, and those that extend them. Return the names, in that order."""
    extensions = [name for name in environment_names() if _bases(name)]
    plain = [name for name in names if name not in extensions]
    affected = plain + [name for name in extensions if {name, *_bases(name)} & set(names)]
    for name in affected:
        write_atomically(lock_path(name), _HEADER + "".join(_solve(name)))
    return affected


def _lines(path: Path) -> list[str]:
    stripped = (line.strip() for line in path.read_text().splitlines())
    return [line for line in stripped if line and not line.startswith("#")]


def _bases(name: str) -> list[str]:
    lines = _lines(CONTAINERS / name / "spec.txt")
    return [line.split()[1] for line in lines if line.startswith("extend ")]


def _requirements(spec: str) -> list[str]:
    """`include FILE` takes another spec's lines; `extend NAME` the exact packages of a lock."""
    requirements = []
    for line in _lines(CONTAINERS / spec):
        match line.split():
            case ["include", other]:
                requirements += _requirements(other)
            case ["extend", other]:
                requirements += [pin.partition("[")[0] for pin in _lines(lock_path(other))]
            case _:
                requirements.append(line)
    return requirements


def _solve(name: str) -> list[str]:
    micromamba = output_of([INSTALLER, "--micromamba"], "find micromamba").strip()
    command = [micromamba, "create", "--dry-run", "--json", "--name", name]
    command += ["--root-prefix", str(cache_dir() / "mamba"), "--platform", "linux-64"]
    command += [
        "--override-channels",
        "--channel",
        "conda-forge",
        *_requirements(f"{name}/spec.txt"),
    ]
    # Solve for the oldest system that we support, whatever this one is.
    system = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_OVERRIDE_CUDA": "12.9"}
    system["CONDA_OVERRIDE_ARCHSPEC"] = "x86_64"
    solution = json.loads(output_of(command, f"solve the '{name}' spec", os.environ | system))
    return sorted(
        f"{package['name']}={package['version']}={package['build']}[sha256={package['sha256']}]\n"
        for package in solution["actions"]["LINK"]
    )
