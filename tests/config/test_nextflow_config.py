"""What a Nextflow configuration says about jobs is obeyed or refused, and never dropped."""

import re
from dataclasses import replace

import pytest

from shakedown.config.cluster_settings import SlurmSettings
from shakedown.config.nextflow_config import (
    COMPUTE_STAGES,
    LAUNCH_STAGES,
    LIKE_MEASURE,
    Setting,
    with_config,
)
from shakedown.config.options import read_options
from shakedown.config.setup import load_setup
from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT


def process(key, value, selector="", *, dynamic=False):
    return Setting("process", selector, key, value, dynamic)


def slurm_from(settings, site=None, **params):
    setup = load_setup(read_options({"scheduler": "slurm", **params}))
    setup = replace(setup, site=replace(setup.site, slurm=site or setup.site.slurm))
    return with_config(setup, settings).site.slurm


@pytest.mark.parametrize(
    "settings",
    [
        [process("queue", "gpu")],
        [process("queue", "gpu", "withLabel:compute"), process("queue", "cpu")],
        [process("queue", "gpu", "withName:.*"), process("queue", "cpu", "withLabel:compute")],
        [process("queue", "gpu", "withName:!REPORT")],
        [process("queue", "gpu"), process("queue", "big", "withLabel:process_high")],
        [process("queue", "gpu"), process("clusterOptions", "-p gpu --exclusive --mem=0")],
        [process("queue", "gpu"), process("cpus", None), process("clusterOptions", "")],
        [process("queue", "gpu"), process("executor", "slurm")],
        [process("queue", "gpu"), Setting("executor", "", "name", "slurm")],
        [process("queue", "gpu"), process("executor", "local", "withName:REPORT")],
    ],
)
def test_the_queue_is_the_partition(settings):
    assert slurm_from(settings) == SlurmSettings(partition="gpu")


@pytest.mark.parametrize(
    "written",
    [
        "--account=lab --qos=high --constraint=a&b --nodelist=n[1-2] --switches=1 --contiguous",
        "  --account lab --qos high --constraint 'a&b' --nodelist n[1-2] --switches 1 --contiguous",
        '-A lab -qhigh -C "a&b" -w n[1-2]\n--switches=1 --contiguous',
        ["--acc=lab", "--qos high", "-Ca&b", "--nodelist=n[1-2]", "--switches=1", "--contiguous"],
    ],
)
def test_cluster_options_are_read_as_sbatch_reads_them(written):
    named = {"account": "lab", "qos": "high", "constraint": "a&b", "nodes": ["n[1-2]"]}
    expected = SlurmSettings(**named, options=["--switches=1", "--contiguous"])
    assert slurm_from([process("clusterOptions", written)]) == expected


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        (process("time", "2h"), "slurm.time_limit"),
        (process("time", "2h", "withName:LAYERS"), "slurm.time_limit"),
        (process("memory", "8 GB", "withName:MEASURE"), "whole nodes"),
        (process("container", "a.sif"), "container.program"),
        (Setting("singularity", "", "runOptions", "-B /scratch"), "container.binds"),
        (process("executor", "pbs"), "the key hosts"),
        (process("executor", "local", "withName:BUILD"), "BUILD is a Slurm job"),
        (process("executor", "slurm", "withName:REPORT"), "REPORT always runs where Nextflow"),
        (process("queue", "cpu", "withLabel:!compute"), "always runs where Nextflow does"),
        (process("queue", "gpu", "withName:MEASURE"), "or use slurm.partition"),
        (process("queue", "gpu", "withName:MEASURE_LATER"), "or use slurm.partition"),
        (process("queue", "Script1$closure", dynamic=True), "or use slurm.partition"),
        (process("queue", "a,b"), "as slurm: partition: 'a,b' is not a name"),
        (process("queue", "a", "withName:("), "its selector is not understood"),
        (process("clusterOptions", "--qos=a", "withName:MEASURE"), "or use slurm.options"),
        (process("clusterOptions", "-t 10"), "slurm.time_limit"),
        (process("clusterOptions", "--gres=gpu:4"), "slurm.gpus_per_node"),
        (process("clusterOptions", "-N2"), "slurm.max_nodes"),
        (process("clusterOptions", "--exclusive=user"), "whole nodes"),
        (process("clusterOptions", "--array=1-2"), "Shakedown sets --array itself"),
        (process("clusterOptions", "--wckey='$(a)'"), "is not an sbatch option"),
        (process("clusterOptions", "-Z"), "write options as --name=value"),
        (process("clusterOptions", "--account"), "--account needs a value"),
        (process("clusterOptions", "-A 'lab"), "a quote is not closed"),
    ],
)
def test_the_rest_is_refused_by_name_with_what_to_use(setting, said):
    with pytest.raises(InputError) as refused:
        slurm_from([setting])
    assert f"Nextflow's {setting}" in str(refused.value)
    assert said in str(refused.value)


@pytest.mark.parametrize("setting", [process("queue", "gpu"), process("executor", "slurm")])
def test_slurms_settings_need_its_profile(setting):
    with pytest.raises(InputError, match="it needs -profile slurm"):
        slurm_from([setting], scheduler="local")


def test_two_files_that_disagree_are_refused_and_an_option_settles_it(capsys):
    queue, site = process("queue", "cpu"), SlurmSettings(partition="gpu", options=["--nice=1"])
    with pytest.raises(InputError, match="partition 'cpu', and the site file has 'gpu'"):
        slurm_from([queue], site)
    with pytest.raises(InputError, match=r"partition 'big', and process\.queue has 'cpu'"):
        slurm_from([queue, process("clusterOptions", "-p big")])
    with pytest.raises(InputError, match=r"--nice=2, and slurm\.options has --nice=1"):
        slurm_from([process("clusterOptions", "--nice=2")], site)
    assert slurm_from([queue], partition="gpu").partition == "gpu"
    assert "--partition gpu replaces 'cpu'" in capsys.readouterr().err


def test_every_directive_that_nextflow_hands_over_has_an_answer():
    listed = re.search(r"directives = \[(.*?)\]", (PROJECT / "lib/request.nf").read_text(), re.S)
    refused = set(re.findall(r"\w+", listed[1])) - {"queue", "clusterOptions"}
    assert "time" in refused
    for key in refused:
        with pytest.raises(InputError, match=f"process.{key} cannot be obeyed: ."):
            slurm_from([process(key, "1")])


def test_the_stages_are_the_modules_with_their_labels():
    on_compute_nodes = {
        path.stem.upper(): "label 'compute'" in path.read_text()
        for path in PROJECT.glob("modules/*.nf")
    }
    expected = dict.fromkeys(COMPUTE_STAGES + LIKE_MEASURE, True)
    expected |= dict.fromkeys(LAUNCH_STAGES, False)
    assert on_compute_nodes == expected
