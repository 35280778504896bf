"""Reading partitions that the two-node cluster cannot have: GPUs, drained nodes and limits."""

import pytest

from shakedown.config.selection import Selection, parse_names
from shakedown.errors import InputError, ShakedownError
from shakedown.probe import slurm
from support.machines import experiment, setup_of

SINFO = """\
c1|cpu*|idle|(null)|(null)|infinite
g1|gpu|idle|gpu:h100:8(S:0-1)|ib,new|1-12:00:00
g2|gpu|mix|gpu:h100:8(S:0,1),tmp:100G|ib|1-12:00:00
g3|gpu|drain|gpu:h100:8|ib|1-12:00:00
g4|gpu|idle*|gpu:h100:8|ib|1-12:00:00
g5|gpu|idle~|gpu:8|ib,new|1-12:00:00
g6|gpu|alloc|gpu:v100:2|old|1-12:00:00
g7|gpu|resv|gpu:h100:8|ib|1-12:00:00
l1|long|idle|(null)|(null)|3650-00:00:00
"""


@pytest.fixture
def survey(tmp_path, monkeypatch):
    def surveyed(settings="", skip=None, most_granted=99):
        def answer(command, purpose):
            if command[0] == "sbatch" and int(command[2].partition("=")[2]) > most_granted:
                raise ShakedownError("QOSMaxNodePerJobLimit")
            if "hostnames" in command:
                return command[-1].replace(",", "\n")
            if "reservation" in command:
                return "ReservationName=loan StartTime=now\n   Nodes=g7 NodeCnt=1"
            return SINFO if command[0] == "sinfo" else "ClusterName             = made-up"

        monkeypatch.setattr(slurm, "output_of", answer)
        monkeypatch.setattr("shutil.which", lambda name: name)
        site = setup_of(tmp_path, experiment("gemm"), f"slurm: {{{settings}}}").site
        return slurm.survey_slurm(site.slurm, Selection(skip=parse_names(skip, "--skip", [])))

    monkeypatch.delenv("SBATCH_PARTITION", raising=False)
    return surveyed


@pytest.mark.parametrize(
    ("settings", "nodes", "gpus", "hours"),
    [
        ("", ["c1"], 0, None),
        ("partition: gpu", ["g1", "g2", "g5"], 8, 36),
        ("partition: gpu, time_limit: 2h, constraint: ib&new", ["g1", "g5"], 8, 2),
        ("partition: gpu, time_limit: 9d, gpu_type: v100", ["g6"], 2, 36),
        ("partition: gpu, gpu_request: none, nodes: 'g1,g3,g6'", ["g1", "g6"], 0, 36),
        ("partition: gpu, reservation: loan", ["g7"], 8, 36),
        ("partition: long", ["l1"], 0, 3650 * 24),
    ],
)
def test_the_nodes_that_a_job_could_get(survey, settings, nodes, gpus, hours):
    cluster = survey(settings)
    assert (cluster.nodes, cluster.most_nodes, cluster.gpus_per_node) == (nodes, len(nodes), gpus)
    assert cluster.time_limit == (hours and hours * 3600)


def test_a_skipped_node_is_kept_out_of_jobs(survey):
    cluster = survey("partition: gpu", skip="node:g2")
    assert (cluster.nodes, cluster.excluded) == (["g1", "g5"], ["g2"])


@pytest.mark.parametrize("granted", [1, 2, 3])
def test_the_largest_job_that_slurm_would_take(survey, granted):
    assert survey("partition: gpu", most_granted=granted).most_nodes == granted


def test_sbatchs_variable_names_the_partition_because_it_beats_a_jobs_script(survey, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "gpu")
    assert survey().name == "made-up-gpu"
    with pytest.raises(InputError, match="SBATCH_PARTITION"):
        survey("partition: cpu")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"settings": "partition: gpus"}, "no partition 'gpus'; did you mean 'gpu'"),
        ({"settings": "partition: gpu, nodes: g3"}, "no node of the partition 'gpu' is up"),
        ({"settings": "partition: gpu, nodes: g11"}, "no node 'g11'; did you mean 'g1'"),
        (
            {"settings": "partition: gpu, gpu_type: h200"},
            "no GPU of type 'h200'; did you mean 'h100'",
        ),
        ({"skip": "node:g1"}, "--skip: there is no node 'g1'"),
        ({"most_granted": 0}, "QOSMaxNodePerJobLimit"),
    ],
)
def test_what_could_never_run_is_refused(survey, arguments, said):
    with pytest.raises(InputError, match=said):
        survey(**arguments)
