"""`shakedown environment`: locks, and what is built from them."""

import argparse
import os
import shutil

from shakedown.core.errors import InputError, ShakedownError, suggest
from shakedown.software.engine_trial import find_engine
from shakedown.software.images import install_image
from shakedown.software.locks import environment_names, lock_path, refresh_locks
from shakedown.software.nextflow import (
    locked_nextflow_versions,
    nextflow_launcher,
    refresh_nextflow_lock,
)
from shakedown.software.prefixes import install_prefix, tools_environment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=["lock", "prefix", "image", "nextflow", "quarto"],
        help="lock: solve the specs again; prefix, image: build one and print its path; "
        "nextflow, quarto: run the bundled one with the arguments after --",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="environments (lock: all)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "nextflow":
        command, variables = nextflow_launcher()
        os.execve(command[0], [*command, *arguments.names], variables)
    if arguments.action == "quarto":
        variables = tools_environment()
        if not (quarto := shutil.which("quarto", path=variables.get("PATH"))):
            raise ShakedownError("there is no quarto on PATH")
        os.execve(quarto, [quarto, *arguments.names], variables)
    known = environment_names()
    for name in arguments.names:
        if name not in known:
            raise InputError(f"unknown environment '{name}'; {suggest(name, known)}")
    if arguments.action == "lock":
        for version in [] if arguments.names else locked_nextflow_versions():
            refresh_nextflow_lock(version)
        print(*map(lock_path, refresh_locks(arguments.names or known)), sep="\n")
    elif not arguments.names:
        raise InputError(f"name an environment: {', '.join(known)}")
    elif arguments.action == "prefix":
        print(*map(install_prefix, arguments.names), sep="\n")
    else:
        engine = find_engine(None)
        print(*(install_image(name, engine).path for name in arguments.names), sep="\n")
    return 0
