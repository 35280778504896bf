import itertools
import random
from dataclasses import replace

import pytest

from analysis.synthetic import NETWORK, PEER, TRANSFER, findings, node, result


def placements(true, cores=8, gpus=8, noise=0.003, seed=1, launches=1):
    draw = random.Random(seed)
    return [
        result(
            [true(core, gpu) * draw.lognormvariate(0, noise) for _ in range(launches)],
            {"core": core, "gpu": gpu, "direction": "h2d"},
            TRANSFER,
        )
        for core, gpu in itertools.product(range(cores), range(gpus))
    ]


def pairs(true, ends, noise=0.002, seed=1, metric=PEER):
    draw = random.Random(seed)
    return [
        result(true(a, b) * draw.lognormvariate(0, noise), {"src": a, "dst": b}, metric)
        for a, b in itertools.permutations(ends, 2)
    ]


@pytest.mark.parametrize("noise", [0.005, 0.03, 0.1])
@pytest.mark.parametrize(("cores", "gpus"), [(2, 2), (4, 1), (2, 4), (4, 4), (8, 8)])
def test_a_uniform_noisy_matrix_has_no_groups(cores, gpus, noise):
    for seed in range(40):
        assert not findings(placements(lambda *_: 25, cores, gpus, noise, seed), "affinity")


@pytest.mark.parametrize("noise", [0.005, 0.03, 0.1])
@pytest.mark.parametrize("gpus", [3, 4, 8])
def test_a_uniform_noisy_fabric_has_one_tier(gpus, noise):
    for seed in range(40):
        [found] = findings(pairs(lambda *_: 25, range(gpus), noise, seed), "link-tiers")
        assert len(found.data["tiers"]) == 1


@pytest.mark.parametrize(("size", "noise", "launches"), [(2, 0.001, 1), (2, 0.01, 5), (8, 0.02, 1)])
def test_two_sockets_are_found(size, noise, launches):
    def true(core, gpu):
        return 25 if 2 * core // size == 2 * gpu // size else 17.5

    [found] = findings(placements(true, size, size, noise, launches=launches), "affinity")
    assert [group["gpus"] for group in found.data["groups"]] == [
        list(range(size // 2)),
        list(range(size // 2, size)),
    ]
    assert found.data["worst_penalty"] == pytest.approx(0.3, abs=0.02)


def test_one_gpu_has_near_and_far_cores():
    [found] = findings(placements(lambda core, _: 17 + 8 * core, 2, 1, launches=5), "affinity")
    assert found.data["groups"] == [{"cores": [1], "gpus": [0]}]


@pytest.mark.parametrize(
    "true", [lambda _, gpu: 6 if gpu == 3 else 25, lambda *at: 6 if at == (2, 3) else 25]
)
def test_a_slow_gpu_or_one_bad_cell_is_no_group(true):
    assert not findings(placements(true), "affinity")


def test_a_narrow_link_hides_no_groups_and_is_the_only_cause_named():
    rows = placements(lambda core, gpu: 13 if gpu == 2 else 54 if core // 8 == gpu // 4 else 38, 16)
    assert findings(rows, "affinity")[0].data["groups"][0]["gpus"] == [0, 1, 3]
    [slow] = findings(rows, "outlier", [node(narrow=2)])
    assert (slow.data["gpu"], slow.data["causes"]) == (2, ["narrow-pcie-link"])


def test_asymmetry_names_the_slower_direction():
    [found] = findings(pairs(lambda *pair: 20 if pair == (2, 1) else 25, range(4)), "link-symmetry")
    assert not found.data["symmetric"]
    assert "from GPU 2 to GPU 1" in found.text


def test_a_bad_node_and_a_bad_link_are_told_apart():
    def true(*pair):
        return 23 if "n3" in pair else 35 if set(pair) == {"n5", "n9"} else 47

    rows = pairs(true, [f"n{at}" for at in range(12)], metric=NETWORK)
    assert [one.data["device"] for one in findings(rows, "outlier")] == ["node n3"]
    assert [one.data["pairs"] for one in findings(rows, "slow-link")] == [[["n5", "n9"]]]


def test_tiers_by_design_are_no_fault():
    rows = pairs(lambda a, b: 47 if a // 2 == b // 2 else 12, range(8))
    assert not [one for one in findings(rows) if one.severity == "problem"]


def test_aggregate_stands_against_direct_links_but_not_against_a_switch():
    [found] = findings(
        pairs(lambda *_: 140, range(4)), "link-aggregate", [node(gpus=4, nvlink="NV6")]
    )
    assert found.data["ceiling"] == 450
    assert not findings(pairs(lambda *_: 370, range(4)), "link-aggregate", [node(gpus=4)])


def test_a_cluster_is_searched_whole_but_described_by_two_nodes():
    def true(host):
        return lambda *pair: 200 if host == 4 else 90 if (host, {*pair}) == (7, {1, 2}) else 370

    rows = [
        replace(row, host=f"n{host}", case_id=f"{row.case_id}-{host}")
        for host in range(20)
        for row in pairs(true(host), range(8), seed=host)
    ]
    assert len(findings(rows, "link-tiers")) == 2
    assert [one.data["host"] for one in findings(rows, "outlier")] == ["n4"]
    assert [one.rows[0].host for one in findings(rows, "slow-link")] == ["n7"]
