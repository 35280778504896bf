"""From synthetic records of large systems, each study's report has all that its document has."""

import itertools
import re
import shutil
import subprocess
from collections import Counter
from functools import cache

import pytest

from shakedown.core.paths import PROJECT
from shakedown.document import plots
from shakedown.document.blocks import Figure, Table
from shakedown.report.compose import compose
from shakedown.report.inputs import evaluation_for, stored_inputs
from shakedown.store.read import load_dataset
from support.documents import body_words, front_words, section, words
from support.runs import run
from synthetic.counterparts import DOCUMENTS, curves, table
from synthetic.reports import store
from synthetic.runs import runs_of

SOURCES = PROJECT.parent / "shared" / "sources"
NOTICE = "Synthetic data: generated, not measured"
OF_NO_BENCHMARK = ("system", "topology", "throughput", "energy", "comparison")
# Of each stand-in, the programs that it stands in for.
ORIGINALS = {
    "md": "LAMMPS|HOOMD|NAMD|SHOC",
    "wave": "SPECFEM",
    "linpack": "HPL",
    "cg": "HPCG",
    "gromacs": "NAMD|AMBER|ApoA1|STMV",
    "openfoam": "STAR-CD|LS-DYNA|A-Class",
    "training": "Caffe|MXNet|TensorFlow",
    "mpi": "OSU",
    "reduce": "SHOC",
    "scan": "SHOC",
    "burn": "gpu-burn",
}


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    @cache
    def composed(study):
        database = store(study, tmp_path_factory.mktemp(study))
        dataset = load_dataset(database).latest()
        inputs = stored_inputs(database, dataset)
        evaluation = evaluation_for(inputs, dataset, database)
        return compose(evaluation, inputs)

    return composed


def has_results(exhibit, shows):
    facts = (
        {"system": row.system, "benchmark": row.benchmark, "metric": row.metric} | row.settings
        for row in exhibit.rows
        if row.value is not None
    )
    found = {tuple(map(fact.get, shows)) for fact in facts}
    wanted = (values if isinstance(values, tuple) else [values] for values in shows.values())
    return not shows or found.issuperset(itertools.product(*wanted))


@cache
def draws_data(draw):
    return bool(plots.records(draw()))


def is_populated(exhibit, columns):
    if isinstance(exhibit, Figure):
        return draws_data(exhibit.draw)
    filled = {
        name for row in exhibit.body for name, cell in zip(exhibit.header, row, strict=True) if cell
    }
    return bool(filled) and filled.issuperset(columns)


def is_in(document, wanted):
    """In its section of the appendix, or in an argument, whose caption is a finding instead."""
    own = (block for one in document.appendix if one.name == wanted.section for block in one.blocks)
    found = [b for b in own if isinstance(b, wanted.kind) and re.search(wanted.caption, b.caption)]
    argued = [*document.front.blocks, *(block for one in document.body for block in one.blocks)]
    shows = wanted.shows
    if shows:
        found += [block for block in argued if isinstance(block, wanted.kind) and block.rows]
    if wanted.section not in OF_NO_BENCHMARK:
        shows = {"benchmark": wanted.section} | shows
    return any(has_results(one, shows) and is_populated(one, wanted.columns) for one in found)


@pytest.mark.parametrize("study", DOCUMENTS)
def test_every_figure_and_table_of_the_document_has_a_populated_counterpart(report_of, study):
    _, parts = DOCUMENTS[study]
    missing = [
        (part, name, wanted)
        for part, exhibits in parts.items()
        for name, counterparts in exhibits.items()
        for wanted in counterparts
        if not is_in(report_of(study), wanted)
    ]
    assert not missing, "\n".join(map(str, missing))


def test_an_exhibit_without_the_results_or_the_columns_is_no_counterpart(report_of):
    report = report_of("gpu-server")
    assert is_in(report, curves("nbody", gpus=(1, 8)))
    assert not is_in(report, curves("nbody", gpus=(1, 16)))
    assert not is_in(report, table("montecarlo", "results", "Of ceiling"))


@pytest.mark.parametrize("study", DOCUMENTS)
def test_the_counterparts_leave_out_nothing_that_the_document_numbers(study):
    name, parts = DOCUMENTS[study]
    if not (SOURCES / name).is_file():
        pytest.skip("the documents may not be redistributed, and are not beside the checkout")
    text = (SOURCES / name).read_text()
    for report in [text] if "" in parts else text.split("\n  • "):
        numbered = {" ".join(found) for found in re.findall(r"(Figure|Table) ?(\d+)", report)}
        listed = next((parts[title] for title in parts if report.startswith(title)), {})
        assert numbered == {one for one in listed if re.match(r"(Figure|Table) \d", one)}, report[
            :60
        ]


@pytest.mark.parametrize("study", DOCUMENTS)
def test_the_manual_names_each_section_that_has_a_counterpart(study):
    manual = (PROJECT / "docs" / "studies.md").read_text()
    page = manual.split(f"### {study}\n")[1].split("\n#")[0]
    common = manual.split("## Studies of published evaluations\n")[1].split("\n#")[0]
    exhibits = (one for part in DOCUMENTS[study][1].values() for one in part.values())
    sections = {wanted.section for counterparts in exhibits for wanted in counterparts}
    assert sections <= set(re.findall(r"`([\w-]+)`", common + page))


@pytest.mark.parametrize("study", DOCUMENTS)
def test_no_result_of_a_stand_in_bears_the_name_of_the_original(report_of, study):
    exhibits = [one for one in report_of(study).blocks if isinstance(one, Figure | Table)]
    checked = 0
    for exhibit in exhibits:
        benchmarks = {row.params.get("of", row.benchmark) for row in exhibit.rows}
        if len(benchmarks) == 1 and (originals := ORIGINALS.get(benchmarks.pop())):
            assert not re.search(originals, exhibit.caption + words([exhibit]), re.IGNORECASE)
            checked += 1
    assert checked > 5


@pytest.mark.parametrize("study", DOCUMENTS)
def test_each_report_says_that_it_is_synthetic_and_cuts_no_table_short(report_of, study):
    assert report_of(study).notice == NOTICE
    assert not re.search(r"The first \d+ of|would not fit", words(report_of(study).blocks))


@pytest.mark.parametrize(
    ("study", "answer"),
    [
        ("gpu-server", r"suits work that fits in its 640\sGB.*33% of the ideal"),
        ("power-affinity", r"38%.*far from its GPU.*less energy"),
        ("gpudirect", r"up to 4 nodes.*GPUDirect RDMA"),
        ("interconnect", r"^Use InfiniBand"),
        ("vendor-lab", r"GPU for GPU, ib-cluster"),
    ],
)
def test_page_1_answers_the_question(report_of, study, answer):
    front = report_of(study).front
    assert re.search(answer, " ".join(front.answer))
    assert len(re.findall(r"\.(?: |$)", " ".join(front.answer))) <= 3
    assert 5 <= len(front.scorecard.body) <= 8
    assert front.chart
    assert 1 <= len(front.recommendations) <= 3


@pytest.mark.parametrize("study", DOCUMENTS)
def test_the_body_explains_repeats_no_sentence_and_has_no_words_of_the_tool(report_of, study):
    text = f"{front_words(report_of(study))} {body_words(report_of(study))}"
    assert text.count("because") >= 4
    assert not re.search(r"shakedown [a-z]|`|\bflag|gpudirect-o|mpich-tcp|\bh2d|\bd2h", text)
    sentences = Counter(re.split(r"(?<=\.) ", text))
    numbered = (one for one, count in sentences.items() if count > 1 and re.search(r"\d", one))
    assert list(numbered) == []


@pytest.mark.parametrize(
    ("study", "statement"),
    [
        ("gpu-server", "5 of 6 codes scale well (3 on a growing problem)"),
        ("gpu-server", "Monte Carlo (fp32, growing problem) 7.92×"),
        ("gpu-server", "unless they mostly copy to and from the host"),
        ("gpu-server", "when 8 GPUs copy at once, each gets 29.6 GB/s"),
        ("gpu-server", "A job on several GPUs may reach less"),
        ("gpu-server", "double-precision code of under 10 operations a byte (20 in matrix"),
        ("gpu-server", "Plan long jobs of FP16 matrix products on"),
        ("gpu-server", "level after 7 min of load"),
        ("gpudirect", "0.10× to 1.07× the speed per GPU of ib-cluster, each at its best for the"),
        ("gpudirect", "up to 3.22× as fast with InfiniBand as with Ethernet, both with host"),
        ("gpudirect", "2 GPUs in 2 nodes, but eth-cluster still leads in a job on 4 GPUs in 1"),
        ("gpudirect", "over all 10 problems of MD and HOOMD-blue"),
        ("gpudirect", "That holds only for jobs that use no GPU"),
        ("gpudirect", "GPU) on 16 nodes of ib-cluster, the gap opens because the ranks spend 91%"),
        ("interconnect", "In OpenFOAM (157,464 cells) on 16 nodes, the gap opens because"),
        ("interconnect", "but no application compared them."),
        ("power-affinity", "That holds for one job at a time"),
        ("power-affinity", "4.41× to 7.42× the idle power"),
        ("vendor-lab", "14 benchmarks on 2 systems, and STREAM on 6 more"),
        ("vendor-lab", "GROMACS (93,312 atoms) on pcie-server (2 on ib-cluster)"),
        ("vendor-lab", "of their peak in HPL and Shakedown's Linpack"),
        ("vendor-lab", "of ideal with a growing problem"),
        ("vendor-lab", "Weak on pcie-server"),
        ("vendor-lab", "TFLOP/s of HPL."),
        ("vendor-lab", "shows why training on ib-cluster gains with FP16"),
        ("gpudirect", "InfiniBand has 200 Gbit/s and Ethernet 25"),
        ("gpudirect", "MD on ib-cluster runs 1.09× as fast on one node's"),
        ("gpudirect", "MD is Shakedown's own molecular dynamics"),
        ("gpudirect", "of these jobs that gains most, the limit is 1.64×"),
        ("interconnect", "and MPICH the worst"),
        ("interconnect", "the 7.86× gap includes slower TCP inside each node"),
        ("gpudirect", "cuts latency 6.73× (with GDRCopy) and raises bandwidth 1.62×"),
        ("power-affinity", "Shakedown's Linpack (89.7×) is left out"),
        ("gpudirect", "with one GPU each, and 1 node with all GPUs"),
        ("gpudirect", "2.3 µs with GPUDirect RDMA and GDRCopy"),
        ("gpu-server", "on 8 GPUs, but the real SPECFEM3D 87%"),
        ("power-affinity", "44.1× less energy on 8 GPUs than on 16 CPU cores beside idle GPUs"),
        ("power-affinity", "W on ib-cluster in GROMACS"),
        ("interconnect", "over InfiniBand, half of the best bandwidth"),
        ("interconnect", "371,000 cells a node was enough, and less may be"),
        ("power-affinity", "ib-cluster (4 GPUs): 0.64× to 0.87× that of pcie-server (8 GPUs)"),
        ("power-affinity", "together move 119 GB/s, and with pageable memory one moves 15 GB/s"),
        ("power-affinity", "Idle GPUs count against the node that has more of them"),
        ("power-affinity", "in N-body, each in its lowest case"),
        ("power-affinity", "Copies of matrix multiplication on pcie-server run side by side"),
        ("vendor-lab", "A GPU of ib-cluster is the better buy if it costs less than 1.09×"),
        ("vendor-lab", "Energy for Shakedown's Linpack and HPL on ib-cluster"),
        ("vendor-lab", "With 8 GPUs, the least ratio on pcie-server is 89.8×"),
        ("vendor-lab", "On equal numbers of GPUs, the highest ratio, 1.16×"),
        ("vendor-lab", "That does not explain the 22% that it loses"),
        ("vendor-lab", "Put no unbalanced one into service."),
        ("gpu-server", "SPECFEM3D, for which Shakedown's seismic waves code stands in, keeps 87%"),
        ("gpu-server", "Of 12 cases of the programs (1 on CPUs)"),
        ("gpudirect", "with GPUDirect RDMA. Run each process on the same socket as its GPU"),
        ("gpudirect", "Every GPU on ib-cluster has an adapter on its own socket"),
        ("gpudirect", "a job's size and the nodes that it spans decide"),
        ("power-affinity", "1,930 W (6 GPUs idle) on pcie-server"),
        ("vendor-lab", "Dense solves on GPUs reach"),
        ("vendor-lab", "of its own size in HPL, Shakedown's sparse solve, HPCG and training"),
    ],
)
def test_a_statement_carries_the_condition_that_it_holds_under(report_of, study, statement):
    text = f"{front_words(report_of(study))} {body_words(report_of(study))}"
    assert statement in " ".join(text.split())


@pytest.mark.parametrize(
    ("study", "statement"),
    [
        ("gpudirect", "Synthetic-132 cluster “ib-cluster” and the 16-node Synthetic-144 cluster “"),
        ("gpudirect", "HOOMD-blue (16,000 particles) on ib-cluster 0.83×"),
        ("interconnect", "on the CPUs alone, OpenFOAM and LAMMPS"),
        ("power-affinity", "The study used 1 of the 16 nodes of ib-cluster"),
        ("power-affinity", "Scaling of molecular dynamics 40%"),
        ("power-affinity", "each keeps 55% of its speed"),
        ("vendor-lab", "Synthetic-114 server “pcie-server”"),
        ("vendor-lab", "Order memory that fills every channel alike, such as 12 × 32 GiB"),
    ],
)
def test_page_1_says_what_was_tested_and_what_did_worst(report_of, study, statement):
    text = f"{report_of(study).title} {front_words(report_of(study))}"
    assert statement in " ".join(text.split())


def test_slow_links_are_no_cause_of_a_loss_that_begins_before_they_are_needed(report_of):
    assert "links between the GPUs likely add" not in body_words(report_of("gpu-server"))


def test_the_synthetic_server_agrees_with_itself(tmp_path):
    [made] = runs_of("gpu-server", tmp_path)

    def values(benchmark, metric, cases=made.cases):
        launches = (one for case in cases if case.benchmark == benchmark for one in case.launches)
        return [value for one in launches for value in one.samples.get(metric, [])]

    on_all = [case for case in made.cases if case.resolved.get("gpus") == 8]
    assert max(values("nccl", "busbw", on_all)) < 1.02 * min(values("p2p", "bandwidth"))
    burns = (one for case in made.cases if case.benchmark == "burn" for one in case.launches)
    traced = {max(one.values) for launch in burns for one in launch.traces if one.unit == "°C"}
    assert set(values("burn", "peak_temperature")) == traced


def test_a_small_matrix_is_no_cause_where_a_smaller_share_of_it_did_better(report_of):
    assert "too small to keep the GPU busy" in body_words(report_of("power-affinity"))
    assert "too small to keep the GPU busy" not in body_words(report_of("vendor-lab"))


def test_a_ranking_table_says_what_it_leaves_out_or_scales(report_of):
    assert "others may rank otherwise" in words(report_of("gpudirect").blocks)
    assert "takes the speed in proportion" in words(report_of("vendor-lab").blocks)


def test_the_vendor_labs_first_page_is_brief_and_has_the_containers(report_of):
    front = report_of("vendor-lab").front
    assert max(len(sentence.split()) for sentence in front.answer) <= 22
    assert "Speed in a container" in [row[0] for row in front.scorecard.body]
    [asked] = [c for c in report_of("vendor-lab").chapters if "containers" in (c.question or "")]
    assert "container" in asked.answer


def test_experiments_on_one_of_two_systems_stay_in_the_body(report_of):
    names = {one.name for chapter in report_of("gpudirect").chapters for one in chapter.sections}
    assert {"mpi-and-fabric", "gpu-route", "settings-of-md"} <= names


def test_the_vendor_lab_is_chapters_with_a_question_each(report_of):
    _, *chapters = report_of("vendor-lab").chapters
    assert len(chapters) >= 6
    assert all(one.question.endswith("?") and one.sections for one in chapters)


def test_a_ratio_says_which_hardware_is_on_each_side(report_of):
    assert "one CPU socket" in words(section(report_of("gpu-server"), "wave"))
    assert "4 GPUs against 8" in words(section(report_of("vendor-lab"), "hpl"))


def test_shared_memory_is_named_beside_a_variant_that_avoids_it(report_of):
    flow = words(section(report_of("interconnect"), "openfoam"))
    assert "within a node TCP on lo" in flow
    assert "within a node shared memory" in flow


def test_a_variant_that_costs_nothing_is_said_to(report_of):
    assert "Containers cost less than 2% of the speed" in body_words(report_of("vendor-lab"))


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.parametrize("study", DOCUMENTS)
def test_every_rendered_page_says_that_it_is_synthetic(tmp_path, study):
    run([PROJECT / "tests" / "synthetic-reports", tmp_path, "--study", study], tmp_path).expect(0)
    folder = tmp_path / f"synthetic-{study}"
    pages = subprocess.check_output(["pdftotext", folder / "report.pdf", "-"], text=True)
    pages = pages.split("\f")[:-1]
    body = next(at for at, page in enumerate(pages) if re.search("^Contents$", page, re.M))
    assert 3 <= body <= (8 if study == "gpu-server" else 12)
    assert all(NOTICE in page for page in pages)
    assert f'<div class="notice">{NOTICE}</div>' in (folder / "report.html").read_text()
