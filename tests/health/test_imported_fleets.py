"""Verdicts on made-up tables and logs, as a site would import them."""

import itertools
import json
import os

import pytest

from shakedown.cli.main import main
from shakedown.store.read import load_dataset
from support.documents import assessed

H100 = "NVIDIA H100 80GB HBM3"
WORK = {"stream": ("triad", 3050, "GB/s", ""), "gemm": ("rate", 690, "TFLOP/s", "bf16")}
GEMM = "benchmark,metric,min,unit,min_launches\ngemm,rate,600,TFLOP/s,1\n"


def table(gpus=(8, 8, 8, 8), scale=lambda *_: 1, index="gpu", model=H100, **columns):
    """`scale` takes a node, GPU and benchmark, and gives a factor, a cell, or None for no row."""
    head = f"host,{index},benchmark,metric,value,unit,precision,device,gpu_model"
    lines = [",".join([head, *columns])]
    for node, count in enumerate(gpus, 1):
        for gpu, (name, (metric, rate, unit, precision)) in itertools.product(
            range(count), WORK.items()
        ):
            if (factor := scale(node, gpu, name)) is not None:
                value = factor if isinstance(factor, str) else rate * factor + (node + gpu) % 5
                row = f"n{node},{gpu},{name},{metric},{value},{unit},{precision},gpu,{model}"
                lines.append(",".join([row, *(cell(node, gpu) for cell in columns.values())]))
    return "\n".join(lines) + "\n"


def on_n2(factor, gpus=range(8), benchmark="gemm"):
    return lambda node, gpu, name: factor if (node, name) == (2, benchmark) and gpu in gpus else 1


def smi(node, count=8, watts=700, new=None):
    gpus = (
        f"<gpu id='00000000:{gpu + 1}8:00.0'><product_name>{H100}</product_name>"
        f"<uuid>GPU-{node}-{gpu}{'b' if gpu == new else ''}</uuid><gpu_power_readings>"
        f"<current_power_limit>{watts} W</current_power_limit>"
        "<default_power_limit>700 W</default_power_limit></gpu_power_readings></gpu>"
        for gpu in range(count)
    )
    return {f"n{node}/smi.xml": f"<nvidia_smi_log>{''.join(gpus)}</nvidia_smi_log>\n"}


def nccl(hosts, busbw=470, gpus=8, crash=False):
    ranks = [(host, gpu) for host in hosts for gpu in range(gpus)]
    lines = ["# nThread 1 nGpus 1 minBytes 1048576 maxBytes 4294967296 step: 8(factor)"]
    lines[0] += " warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0\n# Using devices"
    for rank, (host, gpu) in enumerate(ranks):
        lines.append(f"#  Rank {rank} Group 0 Pid {rank + 9} on {host} device {gpu} [0x18] {H100}")
    lines.append("#  out-of-place  in-place")
    lines.append("#  size count type redop root" + " time algbw busbw #wrong" * 2)
    lines.append("#  (B) (elements)" + " (us) (GB/s) (GB/s)" * 2)
    factor, rates = 2 * (len(ranks) - 1) / len(ranks), []
    for size in (2**power for power in range(20, 24 if crash else 33, 3)):
        time = 40 + size * factor / busbw / 1e3
        rates.append(size / time / 1e3 * factor)
        timing = f" {time:.1f} {rates[-1] / factor:.2f} {rates[-1]:.2f} 0"
        lines.append(f" {size} {size // 4} float sum -1{timing}{timing}")
    if crash:
        lines.append(f"{hosts[0]}: Test NCCL failure common.cu:958 'unhandled cuda error'")
    else:
        lines.append("# Out of bounds values : 0 OK")
        lines.append(f"# Avg bus bandwidth    : {sum(rates) / len(rates):.3f}")
    return {f"{'_'.join(hosts)}/nccl.log": "\n".join(lines) + "\n"}


def with_nccl(**on_n2):
    logs = [nccl([f"n{node}"], **(on_n2 if node == 2 else {})) for node in (1, 2, 3, 4)]
    return [table(), *logs]


class Site:
    def __init__(self, folder, capsys):
        self.folder, self.capsys, self.db = folder, capsys, folder / "results.sqlite"
        self.imports = itertools.count()

    def add(self, *parts, db=None):
        day = next(self.imports)
        root = self.folder / f"logs{day}" / "delivery"
        for part in parts:
            for name, text in (part if isinstance(part, dict) else {"table.csv": part}).items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text)
                os.utime(root / name, (1.7e9 + day * 86400,) * 2)
        assert main(["import", str(root), "--db", str(db or self.db), "--system", "new"]) == 0
        return self

    def ask(self, *words):
        self.capsys.readouterr()
        status = main([*map(str, words), "--format", "json"])
        return status, json.loads(self.capsys.readouterr().out)

    def health(self):
        return self.ask("health", "--db", self.db)[1]

    def faults(self):
        return [(*one["hosts"], one["component"]) for one in self.health()["faults"]]

    def accept(self, *options, criteria=GEMM):
        (path := self.folder / "criteria.csv").write_text(criteria)
        return self.ask("accept", "--db", self.db, "--criteria", path, *options)

    def compare(self, *parts, options=()):
        self.add(*parts, db=(later := self.folder / f"later{next(self.imports)}.sqlite"))
        return self.ask("compare", self.db, later, *options)[0]


@pytest.fixture
def site(tmp_path, capsys):
    return Site(tmp_path, capsys)


@pytest.mark.parametrize(
    ("parts", "sentence"),
    [
        ([table(scale=on_n2(None))], "no result of GEMM (GPU, bf16) for n2"),
        ([table(scale=on_n2(None, [5]))], "no result of GEMM (GPU, bf16) for GPU 5 of n2"),
        ([table(scale=on_n2("n/a", [5]))], "no result of GEMM (GPU, bf16) for GPU 5 of n2"),
        (with_nccl(gpus=7), "no result of NCCL (8 GPUs) for n2"),
        ([table(), nccl(["n1"]), nccl(["n3"]), nccl(["n4"])], "no result of NCCL (8 GPUs) for n2"),
    ],
)
def test_a_device_that_missed_a_test_of_its_like_is_not_healthy(site, parts, sentence):
    health = site.add(*parts).health()
    assert (health["verdict"], {gap["host"] for gap in health["not_tested"]}) == ("unknown", {"n2"})
    assert any(sentence in gap["reason"] for gap in health["not_tested"])


def test_a_node_that_only_joined_a_larger_job_missed_no_test(tmp_path):
    rows = [f"n{at},gromacs,rate,{9 + at},ns/day,1" for at in (1, 2)]
    rows += ["n3,gromacs,rate,17,ns/day,2"]
    (tmp_path / "t.csv").write_text("\n".join(["host,benchmark,metric,value,unit,nodes", *rows]))
    assert main(["import", str(tmp_path / "t.csv"), "--db", str(tmp_path / "db")]) == 0
    assert not assessed(load_dataset(tmp_path / "db").latest()).made_by("untested")


def test_a_spot_check_leaves_the_other_nodes_healthy(site):
    assert site.add(table(), nccl(["n1"])).health()["verdict"] == "healthy"


@pytest.mark.parametrize(
    "columns",
    [
        {"pci_bus": lambda _, gpu: f"0000:{gpu}8:00.0"},
        {"fan": lambda node, gpu: str(8 * node + gpu), "timestamp": lambda n, g: f"10:{n}{g}"},
        {"index": "gpu_id"},
    ],
)
def test_a_column_about_each_gpu_splits_no_peers(site, columns):
    site.add(table(scale=on_n2(0.88, [3]), **columns))
    assert site.faults() == [("n2", "GPU 3")]


@pytest.mark.parametrize(("count", "verdict"), [(8, "healthy"), (7, "faulty"), (6, "unknown")])
def test_a_lone_baseboard_must_be_whole(site, count, verdict):
    assert site.add(table([count]), smi(1, count)).health()["verdict"] == verdict


def test_all_of_a_nodes_ports_down_are_one_fault(site):
    def ibstat(node):
        state = "Down" if node == 2 else "Active"
        port = f"\tPort 1:\n\t\tState: {state}\n\t\tPhysical state: LinkUp\n"
        port += "\t\tRate: 400\n\t\tLink layer: InfiniBand\n"
        count = "\tNumber of ports: 1\n"
        cards = (f"CA 'mlx5_{card}'\n\tCA type: MT4129\n{count}{port}" for card in range(4))
        return {f"n{node}/ibstat.txt": "".join(cards)}

    site.add(table(), *map(ibstat, (1, 2, 3, 4)))
    assert site.faults() == [("n2", "ports mlx5_0, mlx5_1, mlx5_2 and mlx5_3")]


def test_a_slow_collective_is_the_links_fault(site):
    assert site.add(*with_nccl(busbw=380)).faults() == [("n2", "the links between its GPUs")]


def test_a_crashed_log_is_one_launch_and_one_fault(site):
    health = site.add(*with_nccl(crash=True)).health()
    [fault] = health["faults"]
    assert "1 launch of NCCL failed" in fault["evidence"]
    assert (health["not_tested"], health["doubts"]) == ([], [])


def test_a_job_that_slurm_never_started_is_no_fault(site):
    refused = {"n2/nccl.log": "srun: error: Unable to allocate resources: Invalid account\n"}
    health = site.add(table(), nccl(["n1"]), nccl(["n3"]), nccl(["n4"]), refused).health()
    assert (health["verdict"], [gap["host"] for gap in health["not_tested"]]) == ("unknown", ["n2"])


def test_serial_numbers_split_no_peers_in_a_table_without_hosts(site):
    rows = table([8], lambda _, gpu, __: 0.88 if gpu == 3 else 1, sn=lambda _, gpu: f"S{gpu}")
    site.add("".join(line.partition(",")[2] for line in rows.splitlines(keepends=True)))
    assert site.faults() == [("GPU 3",)]
    assert "slower than its peers" in site.health()["faults"][0]["evidence"]


def test_a_pair_that_met_no_other_node_is_blamed_together_at_its_worst_size(site):
    pairs = ([f"n{node}", f"n{node + 1}"] for node in (1, 3, 5, 7))
    site.add(*(nccl(pair, 200 if "n3" in pair else 460) for pair in pairs))
    assert site.faults() == [("n3", "n4", "the link between them")]
    assert "4 GiB" in site.health()["faults"][0]["evidence"].partition(". ")[0]


def test_a_model_that_only_a_column_names_is_named(site):
    gaps = site.add(table(model="NVIDIA Z1")).health()["not_judged"]
    assert ["NVIDIA Z1" in gap["reason"] for gap in gaps] == [True] * 4


@pytest.mark.parametrize(("watts", "verdict"), [(500, "healthy"), (400, "faulty")])
def test_an_entry_declares_a_power_cap_for_imported_results(site, watts, verdict):
    site.add(table([8], lambda _, __, name: 0.72 if name == "gemm" else 1), smi(1, watts=watts))
    assert site.health()["verdict"] == "faulty"
    entries = site.folder / "ours.yaml"
    entries.write_text("known_good: [{name: H100 SXM, design: {power_cap_w: 500}}]")
    assert main(["known-good", "--db", str(site.db), "--add", str(entries)]) == 0
    assert site.health()["verdict"] == verdict


def test_nodes_of_four_and_of_eight_gpus(site):
    def fleet(*counts):
        return [table(counts), *(smi(node, count) for node, count in enumerate(counts, 1))]

    site.add(*fleet(8, 8, 8, 4, 4))
    assert (site.health()["verdict"], site.accept()[0]) == ("healthy", 0)
    eight = "benchmark,metric,min,unit,min_devices\ngemm,rate,600,TFLOP/s,8\n"
    assert site.accept(criteria=eight)[0] == 1
    assert site.compare(*fleet(8, 8, 8, 4, 4)) == 0
    assert site.compare(*fleet(8, 8, 8, 4, 3)) == site.compare(*fleet(4, 8, 8, 4, 4)) == 1


def test_a_swapped_card_is_not_accepted_on_the_old_ones_result(site):
    site.add(smi(1), smi(2)).add(table([8, 8]))
    run = site.ask("export", "--db", site.db)[1][0]["run"]
    assert site.accept("--run", run)[0] == 0
    site.add(smi(2, new=3))
    assert (site.health()["verdict"], site.accept()[0]) == ("unknown", 1)
    assert "another card" in site.health()["not_tested"][0]["reason"]
    assert site.accept("--run", run)[0] == 1
    site.add(table([0, 8], lambda *_: 1.01))
    assert (site.health()["verdict"], site.accept()[0]) == ("healthy", 0)
    assert site.accept("--run", run)[0] == 1


def test_compare_does_not_pass_a_benchmark_that_the_candidate_lacks(site):
    partial = table(scale=lambda _, __, name: None if name == "gemm" else 1)
    assert site.add(table()).compare(partial) == 3
    assert site.compare(partial, options=["--only", "stream"]) == 0


def test_a_duration_that_triples_is_a_regression(site):
    head = "benchmark,metric,value,unit\n"
    assert site.add(f"{head}solver,duration,100,s\n").compare(f"{head}solver,duration,300,s\n") == 1
