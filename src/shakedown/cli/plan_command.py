"""`shakedown plan`: what a run would do on this machine."""

import argparse
import shlex
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from shakedown.cli.pipeline_options import (
    OPTION_NAMES,
    add_pipeline_options,
    add_profile_option,
    given_options,
    options_of,
)
from shakedown.cli.printing import print_text
from shakedown.config.options import profile_params
from shakedown.config.sbatch_options import request_options
from shakedown.config.setup import Setup
from shakedown.core.decoding import read_json
from shakedown.core.terminal import table
from shakedown.core.wording import counted, duration
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.measure.journal import Probed
from shakedown.pipeline.earlier_options import as_before
from shakedown.pipeline.retesting import with_retest
from shakedown.pipeline.start import whole_setup
from shakedown.plan.jobs import seconds_to_request
from shakedown.plan.layers import layer_seconds
from shakedown.plan.planner import make_plan
from shakedown.plan.types import Plan, describe
from shakedown.probe.node import probe_machine
from shakedown.probe.survey import survey_cluster


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pipeline_options(parser, set(OPTION_NAMES) - {"report"})
    add_profile_option(parser)
    parser.add_argument(
        "--probe",
        type=Path,
        metavar="FILE",
        help="plan for the node in this probe.json of an earlier run, and not for this one",
    )
    parser.epilog = "With --nodes N, this imagines a partition of N such nodes, and needs no Slurm."


def run(arguments: argparse.Namespace) -> int:
    given = [*profile_params(arguments.profile), *given_options(arguments)]
    options = as_before(options_of(arguments), given)
    count = None if options.retest else options.node_count
    setup = whole_setup(replace(options, scheduler="slurm") if count else options)
    if arguments.probe:
        machine = read_json(Probed, arguments.probe).machine
    else:
        machine = probe_machine(setup.site.declared)
    cluster = _imagined(count, setup, machine) if count else survey_cluster(setup)
    if options.retest:
        setup, cluster = with_retest(setup, cluster, Path(options.outdir))
    plan = make_plan(setup, machine, cluster)
    where = (
        machine.host
        if cluster.kind == "local"
        else f"{cluster.most_nodes} nodes like {machine.host}"
    )
    print_text(f"Study {setup.study.name}, size {setup.options.size}, on {where}\n")
    _print_cases(plan)
    _print_soak(plan)
    _print_skipped(plan)
    if setup.study.layers:
        _print_layers(plan, cluster)
    if cluster.kind == "slurm":
        _print_jobs(plan, setup, cluster)
    cases = sum(len(group.cases) for group in plan.groups)
    launches = sum(group.repeats for group in plan.groups)
    expected = duration(sum(job.expected_seconds for job in plan.all_jobs))
    print(
        f"{counted(cases, 'case')} in {counted(launches, 'launch')}, {len(plan.skipped)} skipped."
    )
    print(f"Expected time: about {expected} of measuring.")
    return 0


def _imagined(count: int, setup: Setup, machine: Machine) -> Cluster:
    slurm = setup.site.slurm
    gpus = 0 if slurm.gpu_request == "none" else slurm.gpus_per_node or len(machine.gpus)
    return Cluster("slurm", [], slurm.max_nodes or count, [], slurm.time_limit, gpus)


def _print_layers(plan: Plan, cluster: Cluster) -> None:
    rows = []
    for layer, expected, longest in layer_seconds(plan.groups, cluster):
        groups = [group for group in plan.groups if group.layer == layer]
        names = ", ".join(dict.fromkeys(group.benchmark for group in groups))
        rows.append([layer, names or "parts and counters", duration(expected), duration(longest)])
    header = ["layer", "tests", "time with start-up", "if all is measured again"]
    print_text(table(header, rows) + "\n")


def _print_jobs(plan: Plan, setup: Setup, cluster: Cluster) -> None:
    rows = []
    for job in plan.all_jobs:
        options = request_options(setup.site.slurm, cluster, job.nodes, seconds_to_request(job))
        rows.append([job.name, duration(job.expected_seconds), shlex.join(["sbatch", *options])])
    print_text(table(["job", "time", "request"], rows) + "\n")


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
        print_text(table(["case", "here", "launches", "time"], rows) + "\n")


def _print_soak(plan: Plan) -> None:
    if soak := plan.soak:
        rows = [
            [describe(group.benchmark, group.shared_params), duration(group.launch_seconds)]
            for group in soak.groups
        ]
        print_text(
            table([f"in each round of a soak of {duration(soak.seconds)}", "time"], rows) + "\n"
        )


def _print_skipped(plan: Plan) -> None:
    by_reason = defaultdict(list)
    for skipped in plan.skipped:
        by_reason[skipped.reason].append(describe(skipped.benchmark, skipped.params))
    for reason, cases in by_reason.items():
        print_text("\n  ".join([f"Skipped, because {reason}:", *cases]) + "\n")
