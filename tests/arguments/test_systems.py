"""Unlike systems: their rankings, the arguments about them, and the choice on page 1."""

from dataclasses import replace

import pytest

from shakedown.cli.main import main
from shakedown.config.report_options import DeclaredNode
from shakedown.model import Metric
from shakedown.store.read import load_dataset
from support.documents import assessed, body_words, composed, front_words, section, stored, words
from support.rivals import FLOPS, NS_DAY, PRODUCT, STEPS, dynamics, generations, on_gpus, one_gpu
from support.verdicts import case, run


def by_name(dataset, **options):
    return {one.name: one for one in assessed(dataset, **options).made_by("systems")}


def found(dataset, kind, **options):
    return [one for one in assessed(dataset, **options).context.statements if one.kind == kind]


def bars(figure):
    return {bar.label: pytest.approx(bar.value, rel=1e-3) for bar in figure.draw().bars}


def table_of(tmp_path, *lines):
    (tmp_path / "table.csv").write_text("\n".join(lines))
    assert main(["import", str(tmp_path / "table.csv"), "--db", str(tmp_path / "db")]) == 0
    return load_dataset(tmp_path / "db").latest()


def test_every_generation_is_ranked_node_for_node_at_its_best(tmp_path):
    dataset = stored(tmp_path, *generations())
    document = composed(dataset, baseline="oldest")
    assert document.front.answer[0].startswith("Node for node, newest is 5.00× as fast as oldest")
    assert bars(document.front.chart) == {
        "newest": 5,
        "accelerated (4 GPUs)": 3,
        "wide": 1.5,
        "twin": 1.25,
        "other-twin": 1.24,
        "oldest": 1,
    }
    assert [mark.value for mark in document.front.chart.draw().marks] == [1]
    assert "stranger" in document.front.caveat
    text = words(section(document, "systems-by-node"))
    for expected in (
        "with 96 processes",
        "with 20 processes of 2 threads",
        "on 2 nodes, the most that both ran, the ratio is 4.00×",
        "cannot separate twin and other-twin",
        "no ratio for stranger in GROMACS (peptide)",
    ):
        assert expected in text
    first = found(dataset, "ranking", baseline="oldest")[0].data
    assert [one["place"] for one in first["ranking"]] == [1, 2, 3, 4, 4, 6]
    omitted = {one.configurations[0]: one.data["reason"] for one in found(dataset, "not-compared")}
    assert omitted == {"wide": "other work", "stranger": "other work"}


def test_the_chart_can_take_any_system_for_its_baseline(tmp_path):
    figure = by_name(stored(tmp_path, *generations()), baseline="oldest")["systems-by-node"].exhibit
    assert next(iter(figure.against)) == "oldest"
    assert bars(figure.against["newest"])["wide"] == 0.3


def test_a_case_that_is_neither_systems_best_is_no_headline(tmp_path):
    [pair] = found(stored(tmp_path, *generations()[:2]), "system-comparison", baseline="oldest")
    assert pair.data["points"][0]["ratio"] == pytest.approx(2.5 / 1.6)
    assert pair.severity == "detail"
    assert "did better in another configuration" in pair.text


def test_price_and_height_change_the_order(tmp_path):
    systems = {
        "oldest": DeclaredNode(4000, 1),
        "newest": DeclaredNode(25000, 1),
        "accelerated": DeclaredNode(40000, 4),
        "wide": DeclaredNode(5000),
    }
    made = by_name(
        stored(tmp_path, *generations()), baseline="oldest", systems=systems, currency="CHF"
    )
    cost, density = made["systems-by-cost"], made["systems-by-density"]
    assert bars(cost.exhibit) == {
        "wide": 1.2,
        "oldest": 1,
        "newest": 0.8,
        "accelerated (4 GPUs)": 0.3,
    }
    assert "costs 5,000 CHF a node against 4,000" in cost.cause
    assert "for want of a price: " in cost.evidence
    assert bars(density.exhibit) == {"newest": 5, "oldest": 1, "accelerated (4 GPUs)": 0.75}


def test_faster_memory_is_the_one_thing_that_happened(tmp_path):
    dataset = stored(tmp_path, one_gpu("first"), one_gpu("second", memory=1.4))
    front = composed(dataset, baseline="first").front
    assert front.answer[0] == (
        "second's memory is 1.40× as fast as first's and its arithmetic is the same, so "
        "memory-bound codes gain and the others do not: 1.37× to 1.40× in HPCG and LAMMPS, "
        "against 1.00× in HPL and N-body."
    )
    assert "Choose second for memory-bound work" in front.recommendations[0]
    assert list(by_name(dataset)) == ["systems-by-gpu"]


def test_slower_arithmetic_is_told_as_such_with_the_code_that_follows_neither(tmp_path):
    dataset = stored(tmp_path, one_gpu("first"), one_gpu("second", arithmetic=0.5, mixed=0.5))
    argument = by_name(dataset, baseline="first")["systems-by-gpu"]
    assert (
        argument.claim == "second's slower arithmetic holds back the codes that arithmetic limits"
    )
    assert argument.summary.endswith("lose: 0.50× in HPL; some follow neither: 0.25× in N-body.")
    assert argument.cause.endswith("follows neither.")


def test_a_code_between_the_two_is_said_to_gain_less(tmp_path):
    dataset = stored(tmp_path, one_gpu("first"), one_gpu("second", memory=1.4, mixed=1.08))
    argument = by_name(dataset, baseline="first")["systems-by-gpu"]
    assert "the others gain less or nothing" in argument.summary
    assert argument.summary.endswith("against 1.00× to 1.08× in HPL and N-body.")
    assert "N-body follows a mixture" in argument.cause


def test_no_resource_is_credited_if_both_gain_alike(tmp_path):
    dataset = stored(tmp_path, one_gpu("first"), one_gpu("second", 1.4, 1.4))
    argument = by_name(dataset, baseline="first")["systems-by-gpu"]
    assert argument.claim == "GPU for GPU, second is ahead of first in all 6 benchmarks"
    assert "bound" not in argument.summary


def test_equal_gpu_counts_come_first_and_unequal_ones_are_named(tmp_path):
    small = run(1, on_gpus(100, 2), system="small")
    dense = run(1, on_gpus(80, 2), on_gpus(200, 6), system="dense")
    first, second = composed(stored(tmp_path, small, dense), baseline="small").front.answer[:2]
    assert first.startswith("GPU for GPU, dense is 0.80")
    assert second.startswith("Node for node, dense (6 GPUs) is 2.00× as fast as small (2 GPUs)")


def test_a_speed_on_other_nodes_is_said_to_be_scaled(tmp_path):
    runs = run(1, dynamics(2, 8)), run(1, dynamics(12, 32, 4), system="b")
    argument = by_name(stored(tmp_path, *runs))["systems-by-node"]
    assert "b (scaled from 4 nodes) is 1.50× as fast as a" in argument.summary


def test_unknown_counts_are_not_equal_counts(tmp_path):
    header = "system,benchmark,metric,value,unit,device"
    dataset = table_of(tmp_path, header, "p,namd,elapsed,300,s,gpu", "q,namd,elapsed,100,s,gpu")
    [(name, argument)] = by_name(dataset).items()
    assert name == "systems-by-system"
    assert "number of GPUs is not stated" in argument.evidence
    assert not found(dataset, "system-comparison")[0].data["like_for_like"]


def test_watts_compare_only_under_one_meter(tmp_path):
    lines = ["system,benchmark,metric,value,unit,nodes,meter"]
    for system, seconds, watts, meter in (
        ("p", 100, 400, "wall"),
        ("q", 50, 500, "wall"),
        ("r", 50, 100, "ipmi"),
    ):
        lines += [f"{system},namd,elapsed,{seconds},s,1,{meter}"]
        lines += [f"{system},namd,power,{watts},W,1,{meter}"]
    argument = by_name(table_of(tmp_path, *lines))["systems-by-watt"]
    assert bars(argument.exhibit) == {"q": 1.6, "p": 1}
    assert "for want of a reading by this meter: r" in argument.evidence


def test_a_variant_that_is_slowed_on_purpose_enters_no_overall_ratio(tmp_path):
    def cluster(name, rate, *more):
        sets = [dynamics(rate, 64, 4, dataset=data) for data in ("one", "two")]
        return run(1, *sets, *more, system=name)

    forced = [dynamics(10, 64, 4, dataset=data, variant="tcp") for data in ("one", "three")]
    slow = cluster("slow", 10, dynamics(10, 64, 4, dataset="three", variant="tcp"))
    dataset = stored(tmp_path, cluster("fast", 40, *forced), slow)
    [overall] = found(dataset, "overall", baseline="fast")
    assert overall.data["ratio"] == pytest.approx(0.25)
    assert "degraded" in [one.data["reason"] for one in found(dataset, "not-compared")]


def test_gpus_never_face_the_cpus_of_another_gpu_machine(tmp_path):
    other = case(900, "nbody", "rate", FLOPS, device="gpu", gpus=1)
    runs = run(1, on_gpus(200, 4)), run(1, dynamics(1, 4), other, system="b")
    dataset = stored(tmp_path, *runs)
    assert list(by_name(dataset)) == ["systems-not-compared"]
    assert [one.severity for one in found(dataset, "device-comparison")] == ["detail"]


def test_a_problem_sized_to_fit_is_taken_at_its_largest_and_not_its_fastest(tmp_path):
    def sized(name, *points):
        return run(1, *(case(rate, device="cpu", n=n) for n, rate in points), system=name)

    runs = sized("a", (10**4, 900), (10**8, 100)), sized("b", (2 * 10**8, 150))
    argument = by_name(stored(tmp_path, *runs), baseline="a")["systems-by-node"]
    assert "b is 1.50× as fast as a" in argument.summary
    assert "a problem of its own size" in argument.evidence


@pytest.mark.parametrize(
    "second",
    [
        {"precision": "fp32"},
        {"precision": "fp64", "size": "smoke"},
        {"precision": "fp64", "flags": ["foreign-gpu-process"]},
    ],
)
def test_other_work_and_void_results_are_not_ranked(tmp_path, second):
    first = case(10, "gemm", "rate", PRODUCT, precision="fp64")
    runs = run(1, first), run(1, case(20, "gemm", "rate", PRODUCT, **second), system="b")
    [argument] = by_name(stored(tmp_path, *runs)).values()
    assert (argument.name, argument.status) == ("systems-not-compared", "unknown")


def test_page_1_keeps_the_worst_result_and_says_which_system_suits_what(tmp_path):
    def system(name, one, two):
        solver = case(two, "openfoam", "rate", Metric("steps/s"), nodes=1)
        return run(1, dynamics(one, 8), solver, system=name)

    runs = system("a", 1, 1), system("b", 4, 0.5), system("c", 1, 1.5)
    text = front_words(composed(stored(tmp_path, *runs), baseline="a"))
    assert "choose b, but c for OpenFOAM" in text
    assert "last is b: 0.50" in text


def test_a_kernel_of_another_size_is_not_ranked(tmp_path):
    def sized(name, *points):
        cases = (case(rate, "gemm", "rate", PRODUCT, device="gpu", n=n) for n, rate in points)
        return run(1, *cases, system=name)

    dataset = stored(tmp_path, sized("a", (256, 900)), sized("b", (16384, 50000)))
    assert list(by_name(dataset)) == ["systems-not-compared"]
    assert {one.data["reason"] for one in found(dataset, "not-compared")} == {"other work"}


@pytest.mark.parametrize("counts", [{"gpus": -1}, {"ranks": -1}])
def test_a_negative_count_is_not_ranked_as_one(tmp_path, counts):
    odd = case(5, "gromacs", "rate", NS_DAY, device="gpu", nodes=1, **counts)
    sound = case(9, "gromacs", "rate", NS_DAY, device="gpu", nodes=1, gpus=2)
    dataset = stored(tmp_path, run(1, odd), run(1, sound, system="b"))
    assert "-1" not in front_words(composed(dataset))


def test_a_gain_everywhere_does_not_hide_a_smaller_one_at_scale(tmp_path):
    def system(name, one, four):
        sets = [f"set{at}" for at in range(5)]
        cases = [on_gpus(one, 1, dataset=data) for data in sets]
        cases += [on_gpus(4 * one, 4, dataset=data) for data in sets[1:]]
        return run(1, *cases, on_gpus(four, 4, dataset=sets[0]), system=name)

    dataset = stored(tmp_path, system("a", 10, 40), system("b", 15, 48))
    assert "means, and the ratio falls to 1.20×" in by_name(dataset)["systems-by-gpu"].summary


def test_work_on_the_cpus_is_not_credited_to_the_gpus(tmp_path):
    def system(name, gpus, rate):
        solver = case(rate, "openfoam", "rate", STEPS, nodes=1, device="cpu")
        return run(1, on_gpus(10, 1), on_gpus(10 * gpus, gpus), solver, system=name)

    made = by_name(stored(tmp_path, system("a", 8, 1), system("b", 2, 1.5)))["systems-by-node"]
    assert "in OpenFOAM on the CPUs, but 0.25" in made.summary
    assert made.cause.startswith("The gap in the work on GPUs is because b used 2 GPUs")


def test_ranks_of_many_threads_are_not_counted_as_cores(tmp_path):
    runs = run(1, dynamics(2, 8, threads=16)), run(1, dynamics(8, 32, threads=4), system="b")
    assert by_name(stored(tmp_path, *runs))["systems-by-node"].cause is None


def test_the_last_system_keeps_its_row_beside_a_weak_score(tmp_path):
    runs = [run(1, dynamics(1 + at, 8), system=f"s{at}") for at in range(8)]
    runs.append(run(1, dynamics(20, 8), dynamics(22, 32, 4), system="top"))
    rows = composed(stored(tmp_path, *runs)).front.scorecard.body
    assert [row[-1] for row in rows[-2:]] == ["9 of 9", "Weak"]


def test_one_work_that_changes_sides_as_it_grows_is_decided_by_size(tmp_path):
    runs = run(1, dynamics(2, 8), dynamics(8, 32, 4))
    other = run(1, dynamics(3, 8), dynamics(4, 32, 4), system="b")
    made = by_name(stored(tmp_path, runs, other))["systems-by-node"]
    assert "the size of the job decides" in made.claim
    assert "size of your own jobs: a first leads on 4 nodes" in made.action


def test_a_setting_that_the_launches_do_not_separate_is_no_gain(tmp_path):
    def tuned(folder, slow):
        cases = (
            case(rates, "hpl", "rate", PRODUCT, device="cpu", nb=nb)
            for nb, rates in ((128, slow), (256, [119, 120, 121]))
        )
        (tmp_path / folder).mkdir()
        return assessed(stored(tmp_path / folder, run(1, *cases))).made_by("tuning")

    assert tuned("steady", [99, 100, 101])
    assert not tuned("scattered", [85, 100, 118])


def test_a_stray_is_no_default_baseline_and_is_doubted(tmp_path):
    rates = {"a-stray": 0.1, "b": 2, "c": 3, "d": 4, "e": 8}
    runs = (run(1, dynamics(rate, 8), system=name) for name, rate in rates.items())
    dataset = stored(tmp_path, *runs)
    argument = by_name(dataset)["systems-by-node"]
    assert "e is 4.00× as fast as b" in argument.summary
    assert "Check how a-stray was run: even the last but one does 20.0×" in argument.action
    assert "80.0× as fast" in by_name(dataset, baseline="a-stray")["systems-by-node"].summary


def test_systems_without_room_share_a_row(tmp_path):
    runs = [run(1, dynamics(1 + at, 8), system=f"s{at}") for at in range(10)]
    row = composed(stored(tmp_path, *runs)).front.scorecard.body[-2]
    assert (row[0], *row[2:]) == ("GROMACS on s3, s2 and s1", "2.00× to 4.00× s0", "7 to 9 of 10")


@pytest.mark.parametrize(("model", "is_same"), [("One", True), ("Other", False)])
def test_a_gpu_is_no_better_buy_than_its_own_model(tmp_path, model, is_same):
    def system(name, rate, model):
        return run(1, on_gpus(rate, 1, resolved={"gpu_model": model}), system=name)

    dataset = stored(tmp_path, system("a", 10, "One"), system("b", 30, model))
    argument = by_name(dataset)["systems-by-gpu"]
    assert ("of one model" in (argument.cause or "")) == is_same
    assert ("better buy if it costs less than 3.00×" in argument.action) != is_same


def test_unequal_problems_are_owned_up_to_on_page_1_before_versions(tmp_path):
    def system(name, n, version):
        solve = case(100, device="cpu", n=n)
        return run(1, dynamics(2, 8, resolved={"program_version": version}), solve, system=name)

    dataset = stored(tmp_path, system("a", 10**8, "1"), system("b", 2 * 10**8, "2"))
    assert "a problem of its own size in STREAM" in composed(dataset).front.caveat


def imported(*cases):
    made = run(1, *cases)
    return replace(made, info=replace(made.info, origin="imported"))


@pytest.mark.parametrize(("nodes", "is_faulty"), [(1, True), (128, False)])
def test_the_node_that_wrote_a_large_jobs_log_is_not_blamed(tmp_path, nodes, is_faulty):
    jobs = (
        dynamics(rate, 24 * nodes, nodes, host=host, each_node=True)
        for host, rate in (("n1", 20), ("n2", 35), ("n3", 35))
    )
    made = assessed(stored(tmp_path, imported(*jobs))).arguments
    assert any(one.status == "fault" for one in made) == is_faulty


def test_an_application_on_cpus_does_not_leave_out_the_gpu_nodes(tmp_path):
    jobs = [dynamics(3, 36, host=f"n{at}", each_node=True) for at in range(4)]
    jobs.append(on_gpus(6, 1, host="g1", each_node=True, resolved={"gpu_model": "One"}))
    assert not found(stored(tmp_path, imported(*jobs)), "not-tested")


def test_bare_speeds_are_not_left_to_read_as_health_or_as_one_nodes(tmp_path):
    sparse = case(300, "hpcg", "rate", FLOPS, device="cpu", ranks=16, nx=104, ny=104, nz=104)
    document = composed(stored(tmp_path, imported(sparse, dynamics(2, 8))))
    assert "shows nothing of health" in document.front.answer[-1]
    assert "300 GFLOP/s on 16 processes" in front_words(document)


def test_an_irregular_curve_keeps_its_systems_colour(tmp_path):
    odd = run(1, on_gpus(10, 1), on_gpus(7, 2), on_gpus(25, 4), system="odd")
    [argument] = assessed(stored(tmp_path, odd, run(1, on_gpus(10, 1)))).made_by("anomalies")
    assert [line.system for line in argument.exhibit.draw().lines] == ["odd"]


def test_an_imported_benchmarks_name_stays_as_it_was_typed(tmp_path):
    times = {"a": 90, "b": 60}
    rows = [f"vasp,{name},{n},elapsed,{t / n**0.5},s" for name, t in times.items() for n in (1, 4)]
    document = composed(table_of(tmp_path, "benchmark,system,nodes,metric,value,unit", *rows))
    text = front_words(document) + body_words(document)
    assert ". vasp on " in text
    assert "Vasp" not in text + words(document.blocks)


@pytest.mark.parametrize("kind", ["choice", "placement"])
def test_a_study_at_the_smoke_size_opens_by_saying_so(tmp_path, kind):
    tried = case(10, "gemm", "rate", PRODUCT, precision="fp64", size="smoke")
    first = composed(stored(tmp_path, run(1, tried)), answer=kind).front.answer[0]
    assert first.startswith("This run says nothing about")
    assert first.endswith("because the smoke size only tests the software.")


def test_a_lab_study_of_one_system_gives_its_findings_and_ranks_nothing(tmp_path):
    dataset = stored(tmp_path, run(1, on_gpus(10, 1), on_gpus(12, 2), on_gpus(13, 4)))
    front = composed(dataset, answer="choice").front
    assert "on 4 GPUs" in " ".join(front.answer)
    assert "cannot answer" not in front.answer[0]
    assert "Only one system was tested" in front.caveat
    assert composed(dataset, answer="fabric").front.answer[0].startswith("These results cannot")
