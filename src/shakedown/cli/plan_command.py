"""`shakedown plan`: what a run would do on this machine."""

import argparse
from collections import defaultdict

from shakedown.cli.pipeline_options import OPTION_NAMES, add_pipeline_options, given_options
from shakedown.config.options import read_options
from shakedown.config.setup import load_setup
from shakedown.messages import duration, table
from shakedown.plan.model import Plan, describe
from shakedown.plan.planner import make_plan
from shakedown.probe.node import probe_machine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser, set(OPTION_NAMES) - {"outdir", "report"})


def run(arguments: argparse.Namespace) -> int:
    setup = load_setup(read_options(given_options(arguments)))
    plan = make_plan(setup, probe_machine(setup.site.declared))
    print(f"Study {setup.study.name}, size {setup.options.size}, on {plan.machine.host}\n")
    _print_cases(plan)
    _print_skipped(plan)
    cases = sum(len(group.cases) for group in plan.groups)
    launches = sum(group.repeats for group in plan.groups)
    expected = duration(sum(job.expected_seconds for job in plan.jobs))
    print(f"{cases} cases in {launches} launches, {len(plan.skipped)} skipped.")
    print(f"Expected time: about {expected} of measuring.")
    return 0


def _print_cases(plan: Plan) -> None:
    rows = [
        [
            describe(group.benchmark, case.params),
            describe("", case.resolved).strip(),
            str(group.repeats),
            duration(group.repeats * group.launch_seconds / len(group.cases)),
        ]
        for group in plan.groups
        for case in group.cases
    ]
    if rows:
        print(table(["case", "here", "launches", "time"], rows), end="\n\n")


def _print_skipped(plan: Plan) -> None:
    by_reason = defaultdict(list)
    for skipped in plan.skipped:
        by_reason[skipped.reason].append(describe(skipped.benchmark, skipped.params))
    for reason, cases in by_reason.items():
        print(f"Skipped, because {reason}:", *cases, sep="\n  ", end="\n\n")
