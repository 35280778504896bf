"""Memory modules, jobs side by side, and GPUs against CPUs in time and energy."""

from dataclasses import replace

from analysis.synthetic import ARITHMETIC, MEMORY, node, result
from shakedown.analysis.dimms import varied_on_purpose
from shakedown.health.verdict import health_of
from shakedown.machine import Declared, Dimm
from shakedown.model import Metric
from support.arguing import argued, bars_of, dataset_of
from support.documents import assessed, body_words, composed, front_words

WATTS = Metric("W", "lower")


def with_modules(first, second):
    """Two sockets of four channels, of which so many hold 16 GiB."""
    dimms = [
        Dimm(f"{socket}{at}", 2**34 * (at < filled), socket, str(at), speed_mts=3200)
        for socket, filled in enumerate((first, second))
        for at in range(4)
    ]
    return replace(node(gpus=0), dimms=dimms, declared=Declared())


def triads(**rates):
    return [
        result(rate, {"device": "cpu"}, MEMORY, benchmark="stream", name="triad", system=system)
        for system, rate in rates.items()
    ]


def two_fittings(label):
    rows = [replace(row, labels={label: row.system}) for row in triads(full=160, half=82)]
    dataset = dataset_of(rows, full=with_modules(4, 4), half=with_modules(2, 2))
    runs = {name: replace(run, labels={label: name}) for name, run in dataset.runs.items()}
    return replace(dataset, runs=runs)


def test_no_verdict_excuses_unbalanced_memory_and_no_report_does_unasked():
    declared, undeclared = two_fittings("dimms"), two_fittings("rack")
    found = [health_of(declared), health_of(undeclared), assessed(undeclared).health]
    found += [assessed(undeclared, answer="choice").health]
    found += [assessed(declared, answer=answer).health for answer in ("health", "acceptance")]
    for health in found:
        assert "dimm-population" in {one.kind for one in health.doubts}


def test_modules_varied_on_purpose_are_an_experiment():
    dataset = two_fittings("dimms")
    assessment = assessed(dataset)
    [argument] = assessment.made_by("dimms")
    assert argument.claim == "Unevenly filled memory channels cost up to 49% of the bandwidth"
    assert "4 × 16 GiB fills 4 of 8 and gives 51%" in argument.cause
    assert [one.kind for one in assessment.context.findings if one.severity == "problem"] == []
    assert "half" not in {node.system for node in assessment.health.fine_nodes}
    assert [one.kind for one in assessment.health.doubts] == ["dimm-population"]
    front = composed(dataset).front
    assert front.question == "What do placement and power cost?"
    assert "8 × 16 GiB" in front.recommendations[0]


def test_a_dead_module_or_a_lone_system_is_no_experiment():
    rows = triads(full=160, half=82, most=120, odd=120)
    nodes = {"full": with_modules(4, 4), "half": with_modules(2, 2), "most": with_modules(3, 3)}
    dead = dataset_of(rows, **nodes, odd=with_modules(4, 3))
    assert varied_on_purpose(dead, is_choice=True) == set(nodes)
    assert not varied_on_purpose(dead, is_choice=False)
    assert not varied_on_purpose(dataset_of(rows[3:], odd=with_modules(2, 2)), is_choice=True)


def test_jobs_that_slow_each_other_are_summed_up_by_the_worst():
    rows = [
        result(rate, {"device": "gpu", "copies": copies}, benchmark=name)
        for name, rates in {"one": (10, 40), "other": (10, 26)}.items()
        for copies, rate in zip((1, 4), rates, strict=True)
    ]
    [argument] = argued("throughput", rows)
    assert argument.status == "weak"
    assert "65%" in argument.summary
    assert sorted(bars_of(argument).values()) == [65, 100]


def products(system="a", gpu=46080, cpu=768, watts=()):
    rows = []
    for at, (own, rate) in enumerate([({"gpus": 1}, gpu), ({"threads": 16}, cpu)]):
        params = {"device": "cpu" if at else "gpu", "precision": "fp64"} | own
        fields = {"benchmark": "gemm", "system": system, "resolved": {"meter": "ipmi"}}
        if rate:
            rows.append(result(rate, params, ARITHMETIC, **fields))
            rows += [result(watts[at], params, WATTS, name="power", **fields)] if watts else []
    return rows


def test_a_gain_over_the_cpus_gives_both_counts_and_the_cpus_share_of_peak():
    [argument] = argued("gpu_over_cpu", products(), a=node(gpus=1))
    assert argument.claim.replace("60.0", "60") == "One GPU gives 60× the speed of 16 CPU cores"
    assert "CPUs reach 50% of their peak" in argument.evidence  # 16 × 32 × 3 GHz is 1,536 GFLOP/s


def test_a_gain_over_a_virtual_machines_cores_is_no_headline():
    dataset = dataset_of(products(watts=(900, 300)), a=replace(node(gpus=1), virtual=True))
    report = composed(dataset)
    assert "×" not in front_words(report) + "".join(one.title for one in report.body)
    assert "only a share of a host" in body_words(report)
    stated = assessed(dataset).context.statements
    ratios = [one for one in stated if "× the speed" in one.text]
    assert {one.kind for one in ratios} == {"energy", "device-comparison"}
    assert {one.severity for one in ratios} == {"detail"}
    assert all("1 GPU against 16 CPU cores, a share of a host" in one.text for one in ratios)


def test_energy_is_saved_where_the_speed_rises_more_than_the_power():
    [argument] = argued("energy", products(watts=(900, 300)), a=node(gpus=1))
    assert "20× less energy" in argument.claim.replace("20.0", "20")  # 60× as fast at 3× the power
    assert "900 W against 300 W" in argument.cause
    [argument] = argued("energy", products(gpu=1536, watts=(900, 300)), a=node(gpus=1))
    assert "save no energy" in argument.claim


def test_gpus_are_set_against_their_own_cpus_and_never_notably_against_anothers():
    rows = products("a", cpu=96, watts=(900, 300)) + products("b", watts=(900, 300))
    rows += products("c", gpu=92160, cpu=0, watts=(900, 300))
    stated = assessed(dataset_of(rows)).context.statements
    on_gpus = [s for s in stated if s.kind == "energy" and s.rows[0].params["device"] == "gpu"]
    found = {one.configurations[0]: (round(one.data["speedup"]), one.severity) for one in on_gpus}
    assert found["b"][0] == 60
    assert found["c"] == (960, "detail")


def test_idle_power_stands_beside_the_power_of_each_gpu_under_load():
    board = {"resolved": {"meter": "nvml"}, "name": "power"}
    rows = [
        result(watts, {"context": state, "gpu": 0}, WATTS, benchmark="idle", **board)
        for state, watts in (("none", 40), ("created", 100))
    ]
    rows.append(result(1600, {"device": "gpu", "gpus": 4}, WATTS, benchmark="nbody", **board))
    [argument] = argued("power", rows)
    assert "up to 25% as much as under its heaviest load" in argument.claim
    assert sorted(bars_of(argument).values()) == [40, 100, 400]
    assert "877 kWh" in argument.action
    assert "40 W idle, 100 W when held" in argument.summary.replace("40.0", "40")


def test_power_is_set_against_true_idle_and_the_supply_against_the_peak():
    board = {"resolved": {"meter": "nvml"}}
    rows = [
        result(watts, {"context": state, "gpu": 0}, WATTS, benchmark="idle", name="power", **board)
        for state, watts in (("none", 40), ("created", 100))
    ]
    params = {"device": "gpu", "gpus": 2, "precision": "fp64"}
    for name, mean, peak in (("nbody", 600, 640), ("gemm", 800, 1000)):
        rows += [
            result(24000, params, ARITHMETIC, benchmark=name, **board),
            result(mean, params, WATTS, benchmark=name, name="power", **board),
            result(peak, params, WATTS, benchmark=name, name="peak_power", **board),
        ]
    [argument] = argued("power", rows)
    assert "7.50× the idle power" in argument.exhibit.caption  # 300 W a GPU over 40
    assert "brief peaks of at least 500 W" in argument.action
    assert "30 GFLOP/s in matrix multiplication and 40" in argument.evidence.replace(".0 ", " ")


def test_page_1_says_that_idle_gpus_count_against_the_cpus():
    dataset = dataset_of(products(watts=(900, 300)), a=node(gpus=1))
    assert "Idle GPUs inflate" in composed(dataset, answer="placement").front.caveat


def test_the_gain_over_the_cpus_is_of_the_system_where_it_ends_lowest():
    rows = [
        result(rate, {"device": device, "ranks": ranks}, benchmark="md", system=system)
        for system, gains in {"steady": (12, 10), "falling": (14, 2)}.items()
        for ranks, gain in zip((1, 8), gains, strict=True)
        for device, rate in (("cpu", ranks), ("gpu", ranks * gain))
    ]
    [argument] = argued("gpu_over_cpu", rows)
    assert "on falling give at least 2.00×" in argument.exhibit.caption
    assert "1.14× as fast as with 1 process on the GPUs, and 8.00×" in argument.cause  # 8 × 2 / 14


def test_a_tie_in_energy_is_no_saving_and_no_loss():
    [argument] = argued("energy", products(gpu=768 * 3.03, watts=(900, 300)), a=node(gpus=1))
    assert "save no energy" in argument.claim
    assert "save no energy" in argument.summary
    assert not argument.advice


def test_jobs_that_lose_a_little_are_not_said_to_lose_nothing():
    rows = [result(rate, {"device": "gpu", "copies": n}) for n, rate in ((1, 10), (4, 37))]
    [argument] = argued("throughput", rows)
    assert argument.claim == "Independent jobs side by side lose at most 7.5%"


def test_undeclared_uneven_memory_is_to_be_mended_and_is_no_choice():
    document = composed(two_fittings("rack"))
    assert "fitted unevenly" in front_words(document)
    assert "Order " not in front_words(document) + body_words(document)


def test_modules_that_tie_are_both_the_fastest_and_the_larger_is_offered():
    full = with_modules(4, 4)
    large = replace(full, dimms=[replace(one, size_bytes=2 * one.size_bytes) for one in full.dimms])
    rows = triads(full=160, large=159.9, half=82)
    dataset = dataset_of(rows, full=full, large=large, half=with_modules(2, 2))
    [argument] = assessed(dataset, answer="choice").made_by("dimms")
    assert "8 × 16 GiB and 8 × 32 GiB are the fastest" in argument.evidence
    assert argument.action.startswith("Order 8 × 16 GiB or 8 × 32 GiB for speed. Put no")
