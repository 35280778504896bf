"""hpl and hpcg on the two-node Slurm, with a mock of NVIDIA's programs and made-up GPUs."""

import hashlib
import io
import json
import re
import shutil
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from shakedown.config.programs import Published, Supplied
from shakedown.core.errors import ShakedownError
from shakedown.core.paths import PROJECT
from shakedown.software.containers import candidate_programs, pack
from shakedown.software.images import pull_image
from shakedown.software.prefixes import install_prefix
from support.hosts import site_software
from support.runs import SHAKEDOWN, having, launch_records, rows_in, run, the

pytestmark = pytest.mark.slow

MOCK = Path(__file__).with_name("mock_nvidia")
DRIVER = """
import socket, sys, types
from support.nvml import FakeNvml
sys.modules[__name__] = FakeNvml(
    2,
    DeviceGetHandleByIndex=lambda index: f"GPU-{socket.gethostname()}-{index}",
    DeviceGetMemoryInfo=types.SimpleNamespace(total=8 * 2**30),
)
"""
STUDY = """
repeats: 1
variants: {inside: {build: inside}, archive: {build: archive}}
experiments:
  - {benchmark: hpl, params: {device: gpu, gpus: 2, memory_share: 0.8}, energy: true}
  - benchmark: hpl
    params: {device: gpu, gpus: 4, memory_share: 0.8}
    variants: [default, no-nvshmem]
  - {benchmark: hpl, params: {device: gpu, nodes: each, gpus: 2, n: 4100}, variants: [inside]}
  - {benchmark: hpl, params: {device: gpu, gpu_set: 1, n: 4096}, variants: [archive]}
  - {benchmark: hpcg, params: {gpus: 4, duration: 3}, energy: true}
"""


def image_root(root):
    """It borrows the site's /usr, and with that an Open MPI of its own, as the real one has."""
    shutil.copytree(MOCK, root / "workspace")
    for name in ("hpl.sh", "hpcg.sh"):
        shutil.copy(MOCK / "start.sh", root / "workspace" / name)
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    (root / "usr").mkdir()
    return root


@pytest.fixture(scope="module")
def ran(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvidia")
    apptainer = candidate_programs(None)[0]
    pack(apptainer, image_root(folder / "root"), "mock", folder / "mock.sif", "sif")
    binds = ["/usr", "/etc/alternatives", "/etc/openmpi", sys.prefix]
    build = {"image": "mock.sif", "binds": binds, "env": {"MOCK_PYTHON": sys.executable}}
    builds = [build, build | {"name": "inside", "launcher": "mpirun"}]
    shutil.copytree(folder / "root/workspace", folder / "archive/cuda12")
    builds.append({"name": "archive", "path": "./archive", "launcher": "pmix", "env": build["env"]})
    site = {"programs": {"hpl": builds, "hpcg": build}, "container": {"program": apptainer}}
    site["env"] = {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_pml": "ob1"}
    (folder / "site.yaml").write_text(json.dumps(site))
    (folder / "study.yaml").write_text(STUDY)
    (folder / "driver").mkdir()
    (folder / "driver/pynvml.py").write_text(DRIVER)
    # Only --runtime host lets a made-up driver in. Of our compilers, it needs these two.
    variables = site_software(folder, {"PATH": "/usr/bin"})
    compilers = install_prefix("cpu") / "bin"
    (folder / "bin/cmake").symlink_to(compilers / "cmake")
    (folder / "bin/ninja").symlink_to(compilers / "ninja")
    variables |= {"CXX": compilers / "c++", "PYTHONPATH": f"{folder}/driver:{PROJECT}/tests"}
    options = ["--study", "study.yaml", "--site", "site.yaml", "--size", "smoke"]
    options += ["--runtime", "host", "--report", "false", "-profile", "slurm"]
    words = ["env", "-u", "OPAL_PREFIX", *(f"{name}={value}" for name, value in variables.items())]
    run(cluster.login([*words, SHAKEDOWN, "run", *options]), folder).expect(1)
    return SimpleNamespace(outdir=folder / "results", rows=rows_in(folder / "results"))


def record_of(ran, *words):
    [(path, record)] = [
        (path, record)
        for path, record in launch_records(ran.outdir).items()
        if all(word in record["command"] for word in words)
    ]
    return record, path.with_suffix(".err").read_text()


def test_hpl_is_sized_from_the_gpus_and_each_rank_gets_its_own(ran):
    row = the(ran.rows, benchmark="hpl", gpus=2, variant=None, metric="rate")
    assert (row["status"], row["program"], row["value"]) == ("ok", "HPL-NVIDIA", 2000)
    assert [row["resolved"][name] for name in ("n", "nb", "p", "q")] == [40960, 1024, 2, 1]
    record, errors = record_of(ran, "--mpi=pmix", "--ntasks=2", "--no-multinode")
    assert "--gpu-affinity 0:1" in record["command"]
    assert all(re.search(f"rank {index} has GPU-n.-{index}", errors) for index in (0, 1))


def test_the_unpacked_archive_runs_on_the_gpu_that_was_named(ran):
    row = the(ran.rows, variant="archive", metric="rate")
    assert (row["status"], row["value"], row["resolved"]["runtime"]) == ("ok", 1000, "host")
    _, errors = record_of(ran, "archive/cuda12/hpl.sh")
    assert re.search("rank 0 has GPU-n.-1", errors)


def test_its_energy_is_that_of_the_solve(ran):
    metered = {row["metric"]: row["value"] for row in having(ran.rows, gpus=2, meter="nvml")}
    assert metered["energy"] == pytest.approx(2 * 350.5 * 2.2)
    assert metered["work_per_watt"] == pytest.approx(2000 / (2 * 350.5))


def test_when_the_small_run_fails_the_fallback_is_offered_and_works(ran):
    refused = the(ran.rows, benchmark="hpl", gpus=4, variant=None, metric="rate")
    assert refused["status"] == "failed"
    assert "nvidia_peermem" in refused["reason"]
    assert "the variant no-nvshmem" in refused["reason"]
    row = the(ran.rows, variant="no-nvshmem", metric="rate")
    assert (row["value"], row["resolved"]["transport"]) == (4000, "tcp:eth0")
    record, _ = record_of(ran, "HPL_USE_NVSHMEM=0")
    assert [rank["host"] for rank in record["observed"]] == ["n1", "n1", "n2", "n2"]


def test_the_images_own_mpirun_starts_the_ranks_of_each_node(ran):
    for host in ("n1", "n2"):
        row = the(ran.rows, variant="inside", metric="rate", host=host)
        assert (row["status"], row["resolved"]["n"]) == ("ok", 4096)
        record, _ = record_of(ran, "mock.sif mpirun", f"GPU-{host}-0")
        assert [rank["host"] for rank in record["observed"]] == [host, host]


def test_hpcg_runs_on_both_nodes_and_the_image_is_not_taken_for_a_cpu_build(ran):
    row = the(ran.rows, benchmark="hpcg", device="gpu", metric="rate")
    assert (row["program"], row["value"], row["resolved"]["hosts"]) == ("HPCG-NVIDIA", 40, "n1,n2")
    assert the(ran.rows, benchmark="hpcg", device="cpu", metric="rate")["status"] == "skipped"


def test_hpcgs_energy_is_that_of_its_timed_sets(ran):
    energy = the(ran.rows, benchmark="hpcg", meter="nvml", metric="energy")
    assert energy["value"] == pytest.approx(4 * 350.5 * 3)


@pytest.fixture
def registry(tmp_path):
    """On loopback, with one image of one layer. It lists the paths that it was asked for."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        archive.add(MOCK, "workspace")
    served, asked = {"/v2/": b"{}"}, []

    def blob(kind, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        served[f"/v2/makers/image/blobs/{digest}"] = content
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": digest,
            "size": len(content),
        }

    layers = [blob("layer.v1.tar", layer.getvalue())]
    rootfs = {"type": "layers", "diff_ids": [layers[0]["digest"]]}
    settings = {"architecture": "amd64", "os": "linux", "config": {}, "rootfs": rootfs}
    kind = "application/vnd.oci.image.manifest.v1+json"
    config = blob("config.v1+json", json.dumps(settings).encode())
    manifest = {"schemaVersion": 2, "mediaType": kind, "config": config, "layers": layers}
    served["/v2/makers/image/manifests/1.0"] = json.dumps(manifest).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            content = served.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content * (self.command == "GET"))

        do_HEAD = do_GET  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_the_pinned_tag_is_pulled_once_and_a_failure_leaves_nothing(
    registry, tmp_path, monkeypatch
):
    host, asked = registry
    monkeypatch.setenv("SHAKEDOWN_CACHE", str(tmp_path))
    monkeypatch.setenv("APPTAINER_NOHTTPS", "true")
    published = Published("makers/image", "1.0", "gpu")
    with pytest.raises(ShakedownError, match=r"cannot pull .*/makers/image:2\.0"):
        pull_image(published, Supplied(pull_from=host, tag="2.0"), None)
    assert not list(tmp_path.glob("*/pulled/*/"))
    image = pull_image(published, Supplied(pull_from=host), None)
    assert b"SIF_MAGIC" in image.read_bytes()[:64]
    asked.clear()
    assert pull_image(published, Supplied(pull_from=host), None) == image
    assert not asked
