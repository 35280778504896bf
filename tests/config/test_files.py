"""Studies, sites and options: what is wrong is named, and what is merely untidy is read."""

import codecs
from dataclasses import replace

import pytest

from shakedown.cli.main import main
from shakedown.config.options import read_options
from shakedown.config.site import load_site
from shakedown.config.sizes import SIZES
from shakedown.config.study import load_study, study_names
from shakedown.core.paths import PROJECT
from support.machines import experiment, partition, plan_of, server, setup_of

SITES = sorted((PROJECT / "params" / "sites").glob("*.yaml"))
TIDY = """\
question: Is the café's server healthy?
time_limit: 1:30:00
experiments:
  - benchmark: gemm
    params:
      precision: [fp64, fp32]
"""


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """The one line that `shakedown run` prints for these words, before it builds anything."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.execve", lambda *_: pytest.fail("it went on to Nextflow"))

    def refuse(*words, command="run"):
        assert main([command, *words]) == 2
        [line] = capsys.readouterr().err.splitlines()
        assert not (tmp_path / "results").exists()
        return line

    return refuse


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("experimnets: []", "unknown key 'experimnets'; did you mean 'experiments'?"),
        ("experiments: [{benchmrak: gemm}]", "experiments[1]: unknown key 'benchmrak'; did you"),
        (
            experiment("steam"),
            "experiments[1].benchmark: unknown benchmark 'steam'; did you mean 'stream'?",
        ),
        (
            experiment("gemm", "precison: fp64"),
            "no parameter 'precison'; did you mean 'precision'?",
        ),
        (experiment("gemm", "precision: pf64"), "experiments[1].params.precision: 'pf64' is not"),
        (experiment("gemm", variants="[baremetal]"), "did you mean 'bare-metal'?"),
        (experiment("gemm", "n: []"), "params.n: the list is empty"),
        (experiment("gemm", "n: 8..2"), "params.n: a range runs upwards"),
        (experiment("gemm", "n: {smoke: 8, stnadard: 9}"), "did you mean 'standard'?"),
        (experiment("gemm", repeats=0), "experiments[1].repeats: expected at least 1"),
        (experiment("gemm") + "variants: {x: {transport: tpc}}", "variants.x.transport: 'tpc'"),
        (experiment("gemm") + "variants: {x: {env: {A B: 1}}}", "'A B' is not a valid name"),
        (experiment("gemm") + "variants: {x: {transport: tcp, rails: 2}}", "need RDMA, not tcp"),
        (experiment("gemm") + "repeats: 1\nrepeats: 2", "line 3: the key 'repeats' is given twice"),
        ("experiments: [{params: {}}]", "the key 'benchmark' is missing"),
        ("experiments:\n\t- benchmark: gemm", "line 2 has a tab"),
        ("experiments: [", "is not valid YAML"),
        ("repeats: 1\n---\nrepeats: 2", "several YAML documents"),
        ("- gemm", "expected 'key: value' lines, found a list"),
        ("# to do", "the study has no experiments"),
        ("```yaml\nrepeats: 1\n```", "line 1 has Markdown's ```"),
        ("a: &a [*a]", "its aliases expand past the limit"),
        ("a: " + "[" * 500 + "]" * 500, "nested deeper than the limit"),
        ("repeats: 1\0\1\2", "not valid YAML"),
    ],
    ids=lambda text: repr(text[:40]),
)
def test_a_bad_study_is_named_with_its_key(refusal, tmp_path, text, said):
    (tmp_path / "mine.yaml").write_text(text)
    line = refusal("--study", "mine.yaml")
    assert "mine.yaml: " in line
    assert said in line


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("slurm: {partiton: gpu}", "slurm: unknown key 'partiton'; did you mean 'partition'?"),
        ("slurm: {time_limit: 30}", "slurm.time_limit: is 30 minutes or seconds?"),
        ("slurm: {time_limit: 1.5}", "slurm.time_limit: is 1.5 minutes or seconds?"),
        ("\n", "it is empty"),
        ("slurm: {gpu_request: gress}", "did you mean 'gres'?"),
        ("slurm: {options: [--part=debug]}", "Shakedown sets --partition itself"),
        ("slurm: {options: [--nodes=4]}", "slurm.options[1]: Shakedown sets --nodes itself"),
        ("slurm: {options: [--exclude=n1]}", "use slurm.nodes"),
        ("mpi: {openmpi: {launcher: pmxi}}", "mpi.openmpi.launcher: 'pmxi' is not valid"),
        ("declared: {peaks: {gpu_memroy: 900}}", "did you mean 'gpu_memory'?"),
        ("declared: {peaks: {gpu_memory: 9 TFLOP/s}}", "a positive figure in GB/s"),
        ("declared: {dimms: {count: 8}}", "declared.dimms: the key 'channels' is missing"),
        ("declared: {dimms: {count: 8, channels: 0, speed_mts: 3200}}", "channels must be above"),
        ("container: {binds: ['/a,/b']}", "container.binds[1]: '/a,/b' is not"),
        ("container: {binds: [lib]}", "container.binds[1]: 'lib' is not"),
        ("{hosts: [a, b], remote_shell: []}", "remote_shell: expected a command"),
    ],
)
def test_a_bad_site_is_named_with_its_key(refusal, tmp_path, text, said):
    (tmp_path / "ours.yaml").write_text(text)
    line = refusal("--site", "ours.yaml")
    assert "ours.yaml: " in line
    assert said in line


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--stduy quick", "unknown option '--stduy'; did you mean '--study'?"),
        ("-study quick", "did you mean '--study'?"),
        ("--resume", "did you mean '-resume'?"),
        ("--profile slurm", "did you mean '-profile'?"),
        ("--study quik", "did you mean 'quick'?"),
        ("--site missing.yaml", "missing.yaml: No such file"),
        ("--size smok", "--size: 'smok' is not valid; did you mean 'smoke'?"),
        ("--report maybe", "--report: expected true or false"),
        ("--outdir a$HOME", "job scripts cannot hold the '$'"),
        ("--outdir a%j", "job scripts cannot hold the '%'"),
        ("--labels bios", "expected KEY=VALUE"),
        ("--only gem", "did you mean 'gemm'?"),
        ("--only nbody", "the study 'quick' does not run nbody"),
        ("--only gemm --skip gemm", "leave nothing to measure"),
        ("--benchmarks .", "no benchmark.yaml here"),
        ("--outdir /dev/null", "--outdir: /dev/null is not a folder"),
        ("--outdir /dev/null/results", "--outdir: /dev/null is not a folder"),
    ],
)
def test_a_bad_option_is_named(refusal, words, said):
    assert said in refusal(*words.split())


def test_a_params_file_is_checked_like_options(refusal, tmp_path):
    (tmp_path / "params.json").write_text('{"outdri": "x"}')
    line = refusal("-params-file", "params.json")
    assert "params.json: unknown option '--outdri'; did you mean '--outdir'?" in line


def test_nextflows_parameters_arrive_as_text_or_as_values():
    as_values = read_options({"report": False, "system": 7, "only": ["gemm", "gpu:1"]})
    assert as_values == read_options({"report": "false", "system": "7", "only": "gemm,gpu:1"})
    assert (as_values.report, as_values.system) == (False, "7")


@pytest.mark.parametrize(
    "content",
    [
        TIDY.replace("\n", "\r\n").encode("utf-8-sig"),
        TIDY.encode("cp1252"),
        codecs.BOM_UTF16_LE + TIDY.encode("utf-16-le"),
        TIDY.replace("  ", "\N{NO-BREAK SPACE}" * 2).encode(),
        f"---\n{TIDY}\n...\n---\n".encode(),
        TIDY.replace("time_limit", "Time limit")
        .replace("gemm", "GEMM")
        .replace("fp", "FP")
        .encode(),
        TIDY.replace("- benchmark: gemm", "- <<: {benchmark: gemm}").encode(),
        f"{TIDY}name:\nrepeats:\nvariants:\n".encode(),
    ],
    ids=["windows", "cp1252", "utf-16", "pasted", "markers", "capitals", "merge", "empty-keys"],
)
def test_an_untidy_study_means_the_same(tmp_path, content):
    tidy = setup_of(tmp_path, TIDY).study
    (tmp_path / "study.yaml").write_bytes(content)
    assert load_study(str(tmp_path / "study.yaml")).question == "Is the café's server healthy?"
    assert setup_of(tmp_path, None, study_file=tmp_path / "study.yaml").study == tidy
    assert tidy.time_limit == 5400


def test_yaml_guesses_no_types(tmp_path):
    text = """
    system: 007
    env: {SWITCH: off}
    declared: {bios: {Turbo: on, Version: 1.10}, peaks: {GPU FP64: 9.7 TFLOP/s}}
    """
    site = setup_of(tmp_path, TIDY, text).site
    assert (site.system, site.env) == ("007", {"SWITCH": "off"})
    assert site.declared.bios == {"Turbo": "on", "Version": "1.10"}
    assert site.declared.peaks == {"gpu_fp64": 9700}


def test_a_remote_shell_may_be_written_as_one_line(tmp_path):
    site = setup_of(tmp_path, TIDY, "{hosts: 'n1, n2', remote_shell: ssh -p 2222}").site
    assert (site.hosts, site.remote_shell) == (["n1", "n2"], ["ssh", "-p", "2222"])


def test_the_example_sites_say_what_their_comments_promise():
    sites = {path.stem: load_site(path) for path in SITES}
    assert sites["workstation"].declared.dimms.channels == 8
    assert sites["slurm-infiniband"].slurm.gpus_per_node == 8
    assert len(sites["host-list"].hosts) > 1


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("study", study_names())
def test_every_study_plans_at_every_size_with_and_without_gpus(tmp_path, study, size):
    for machine in (server(), replace(server(ports=0), gpus=[])):
        plan = plan_of(tmp_path, None, machine, partition(2), study_file=study, size=size)
        assert plan.groups or not machine.gpus
        assert all(skipped.reason for skipped in plan.skipped)


@pytest.mark.parametrize("site", SITES, ids=lambda path: path.stem)
def test_plan_takes_each_example_site(site, capsys):
    assert main(["plan", "--site", str(site), "--size", "smoke"]) == 0
    assert "Expected time: about" in capsys.readouterr().out


def test_list_names_benchmarks_studies_and_parameters(refusal, capsys):
    assert main(["list"]) == 0
    words = capsys.readouterr().out.replace(",", " ").split()
    assert {"stream", "nccl", "quick", "cluster", "bare-metal"} <= set(words)
    for folder in (PROJECT / "benchmarks").glob("*/benchmark.yaml"):
        assert main(["list", folder.parent.name]) == 0
        assert "device" in capsys.readouterr().out
    assert "did you mean 'gemm'?" in refusal("gem", command="list")
