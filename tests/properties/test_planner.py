"""Any study on any machine: every case is accounted for, and placed as it says."""

import itertools
import math
from collections import Counter
from dataclasses import replace

from hypothesis import assume, given
from hypothesis import strategies as st

from properties.effort import examples
from shakedown.config.benchmarks import load_benchmarks
from shakedown.config.options import Options
from shakedown.config.sbatch_options import request_options
from shakedown.config.selection import Selection
from shakedown.config.setup import Setup
from shakedown.config.site import Site
from shakedown.config.sizes import SIZES
from shakedown.config.study import Experiment, Study, checked_study
from shakedown.config.variants import built_in_variants
from shakedown.core.decoding import from_data
from shakedown.core.errors import InputError
from shakedown.model import case_id
from shakedown.plan.jobs import PROFILE_REPEAT, launch_order, seconds_to_request
from shakedown.plan.placement import contention_flags, place
from shakedown.plan.planner import make_plan
from support.machines import LOCAL, partition, server

BENCHMARKS = {size: load_benchmarks(size=size) for size in SIZES}
VARIANTS = sorted(built_in_variants())
SITE = from_data(
    Site, {"programs": {name: {"path": f"/opt/{name}"} for name in ("hpl", "hpcg")}}, "the site"
)
VALUES = {
    "count": ["1", "2", "3", "4", "7", "16", "48", "1000", "2^20", "2^40", "2^62"],
    "index": ["0", "1", "5", "40", "99"],
    "bytes": ["1", "7", "4KiB", "1GiB", "2^62"],
    "number": ["-1", "0", "0.5", "3", "1e300"],
    "set": ["0", "0+1", "1+1", "3+0+7", "9"],
    "text": ["some text"],
    "word": [],
}


def machine_of(chance):
    node = server(gpus=chance.choice([0, 1, 2, 3, 8]), ports=chance.choice([0, 1, 8]))
    allowed = chance.choice(
        [range(64), range(64), range(2), range(12, 20), [0, 32], range(1, 64, 3)]
    )
    memory = chance.choice([2**40, 2**40, 2**31, None])
    return replace(node, allowed_cpus=list(allowed), memory_bytes=memory)


def experiment_of(chance, benchmark):
    parameters, params = benchmark.parameters, {}
    for name in chance.sample(sorted(parameters), chance.randint(0, min(4, len(parameters)))):
        usual = VALUES[parameters[name].kind]
        choices = [*parameters[name].words, *usual[:4], *usual]
        params[name] = chance.choices(choices, k=chance.choice([1, 1, 2]))
    if params.get("buffer") and benchmark.name == "mpi":
        params["buffer"].append("device")  # host buffers alone are no case for a GPU
    for name, parameter in parameters.items():  # the longest default sweeps only cost time
        if name not in params and parameter.default is not None:
            params[name] = parameter.values(parameter.default)[-2:]
    return Experiment(
        benchmark.name,
        params,
        chance.choice([[], [], ["default", chance.choice(VARIANTS)]]),
        repeats=chance.choice([None, 1, 30]),
        oversubscribe=chance.random() < 0.3,
        profile=chance.random() < 0.2,
    )


@st.composite
def requests(draw):
    chance = draw(st.randoms(use_true_random=True))
    size = chance.choice(SIZES)
    known = BENCHMARKS[size]
    chosen = chance.choices(list(known.values()), k=chance.randint(1, 3))
    study = checked_study(Study(experiments=[experiment_of(chance, one) for one in chosen]), known)
    limit = chance.choice([None, 60, 1800, 86400])
    cluster = chance.choice([LOCAL, partition(chance.choice([1, 2, 5]), time_limit=limit)])
    return (
        Setup(Options(size=size), study, SITE, known, Selection(), {}),
        machine_of(chance),
        cluster,
    )


def assert_accounts_for_every_case(plan, setup):
    cases = [(group.benchmark, case.params) for group in plan.groups for case in group.cases]
    cases += [(case.benchmark, case.params) for case in plan.skipped]
    assert len({case_id(*case) for case in cases}) == len(cases)
    assert all(case.reason.strip() for case in plan.skipped)
    for experiment in setup.study.experiments:
        for device, variant in itertools.product(experiment.params["device"], experiment.variants):
            meant = device
            if device == "auto":
                devices = setup.benchmarks[experiment.benchmark].devices
                meant = "gpu" if "gpu" in devices and plan.machine.gpus else min(devices)
            assert any(
                (name, params["device"], params.get("variant", "default"))
                == (experiment.benchmark, meant, variant)
                for name, params in cases
            ), experiment
    assert Counter(name for job in plan.jobs for name in job.groups) == Counter(
        {group.id: 1 for group in plan.groups}
    )


def assert_shares_nothing_unflagged(group, machine):
    slots = place(group.layout, machine)
    flags = contention_flags(slots)
    assert len(slots) == group.layout.ranks_per_node
    cpus, gpus = ([one for slot in slots for one in getattr(slot, of)] for of in ("cpus", "gpus"))
    assert set(cpus) <= set(machine.allowed_cpus)
    assert set(gpus) <= {gpu.uuid for gpu in machine.gpus}
    assert ("shared-device" in flags) == (len(set(gpus)) < len(gpus))
    if "oversubscribed" not in flags:
        assert all(len(slot.cpus) == slot.threads > 0 for slot in slots)
        # The two hardware threads of a core are 32 apart.
        cores = [core for slot in slots for core in {cpu % 32 for cpu in slot.cpus}]
        assert len(set(cores)) == len(cores)


def assert_fits_and_launches_all(job, groups, setup, cluster):
    assert max(group.layout.nodes for group in groups) <= job.nodes <= cluster.most_nodes
    assert 0 < job.expected_seconds <= (cluster.time_limit or math.inf)
    options = request_options(setup.site.slurm, cluster, job.nodes, seconds_to_request(job))
    [minutes] = (int(word[7:]) for word in options if word.startswith("--time="))
    assert job.expected_seconds <= 60 * minutes <= (cluster.time_limit or math.inf)
    assert sorted((group.id, repeat) for group, repeat in launch_order(groups)) == sorted(
        (group.id, repeat)
        for group in groups
        for repeat in [PROFILE_REPEAT] * group.profile + [*range(1, group.repeats + 1)]
    )


@examples(60)
@given(requests())
def test_a_plan_is_complete_repeatable_and_within_its_means(asked):
    setup, machine, cluster = asked
    try:
        plan = make_plan(*asked)
    except InputError as error:
        assume("more than the limit" not in str(error))
        raise
    assert make_plan(*asked) == plan
    assert_accounts_for_every_case(plan, setup)
    for group in plan.groups:
        assert_shares_nothing_unflagged(group, machine)
    groups = {group.id: group for group in plan.groups}
    for job in plan.jobs:
        assert_fits_and_launches_all(job, [groups[name] for name in job.groups], setup, cluster)
