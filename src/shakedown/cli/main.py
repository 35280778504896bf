"""Finds the subcommand, and turns errors into a message and an exit status."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from shakedown import __version__
from shakedown.core.errors import InputError, ShakedownError, explain, missing_module, suggest
from shakedown.core.messages import message

# Each has a module shakedown.cli.<name>_command, with add_arguments(parser) and run(arguments).
# Only the chosen one is imported, so that measuring needs none of the report's libraries.
COMMANDS = {
    "run": "run a study and write its report",
    "plan": "list a study's cases on this machine, and the time they will take",
    "status": "show how far a run has come, from another terminal",
    "collect": "store the finished launches of a run that will not be resumed",
    "list": "list the benchmarks and studies",
    "doctor": "check what this machine can run",
    "health": "say whether a machine is healthy, and name each fault",
    "report": "render the report of a database",
    "findings": "print what the results show",
    "export": "print the results as CSV, JSON or Prometheus metrics",
    "import": "add benchmark logs, results tables and machine descriptions to a database",
    "merge": "join databases and bundles",
    "exclude": "withdraw results, keeping their evidence",
    "retire": "take a returned node out of every verdict",
    "compare": "compare two databases or bundles, case by case",
    "accept": "judge a database against a contract's criteria, or the known-good limits",
    "criteria": "print the known-good limits as a criteria file, for a tender",
    "known-good": "make known-good values from a good run, or add them to a database",
    "bundle": "pack a results folder and its source into one archive",
    "verify": "check a bundle, and derive its results again from the evidence",
    "replay": "run a bundle's study again here, and compare",
    "fetch": "fill the cache ahead, for a cluster with no network",
    "schema": "print the JSON Schema of a study, site or criteria file, for an editor",
    "environment": "refresh the locks, or build a prefix or an image",
    "stage": "run one stage of the pipeline (Nextflow calls this)",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")

    def reject(self, word: str) -> NoReturn:
        if not word.startswith("-"):
            self.error(f"unexpected argument '{word}'")
        option = word.partition("=")[0]
        raise InputError(
            f"unknown option '{option}'; {suggest(option, self._option_string_actions)}"
        )


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return dispatch(list(sys.argv[1:] if argv is None else argv))
    except ShakedownError as error:
        print(message(f"shakedown: {error}"), file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        # Python flushes again as it exits, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(message(f"shakedown: {explain(error)}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _overview() -> str:
    commands = "\n".join(f"  {name:<12} {summary}" for name, summary in COMMANDS.items())
    return f"usage: shakedown COMMAND [options]\n\n{commands}\n\nEach command takes --help."


def dispatch(argv: list[str]) -> int:
    if not argv or argv[0] in ("-h", "--help", "help"):
        print(_overview())
        return 0 if argv else 2
    name, *words = argv
    if name == "--version":
        print(f"shakedown {__version__}")
        return 0
    if name not in COMMANDS:
        raise InputError(f"unknown command '{name}'; {suggest(name, COMMANDS)}")
    try:
        command = importlib.import_module(f"shakedown.cli.{name.replace('-', '_')}_command")
    except ModuleNotFoundError as error:
        raise missing_module(f"'{name}'", error) from error
    parser = Parser(prog=f"shakedown {name}", description=COMMANDS[name], allow_abbrev=False)
    command.add_arguments(parser)
    if hasattr(command, "set_aside"):
        words, passed_on = command.set_aside(words)
        parser.set_defaults(passed_on=passed_on)
    arguments, unknown = parser.parse_known_args(words)
    if unknown:
        parser.reject(unknown[0])
    return int(command.run(arguments))
