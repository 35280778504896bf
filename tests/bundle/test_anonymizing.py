"""No name is left anywhere, and no figure changes."""

import csv
import re

import openpyxl
import pytest

from shakedown.bundle.identities import Identities
from shakedown.bundle.pseudonyms import Pseudonyms
from shakedown.core.paths import PROJECT
from shakedown.measure.collect import collect_run
from shakedown.measure.journal import RunFolder
from shakedown.store.write import store_runs
from support.bundles import unpacked
from support.exposure import everything_in
from support.runs import contents_of, having, rows_in

MADE_UP = {
    "user-1": "fmeier",
    "account-1": "proj4711",
    "secret-1": "lic-8f3a1c",
    "/tmp/path-3/path-4": "/lustre/Acme Corp/evaluation",
    "00000000-0000-0000-0000-": "5f1e0c2a-77aa-4bd1-9c03-",
}


def give_names(results, host):
    """Undoes the fixture's own anonymity."""
    for path, content in contents_of(results.run).items():
        text = content.decode()
        for stand_in, name in (MADE_UP | {"host-2": host}).items():
            text = text.replace(stand_in, name)
        path.write_text(text)
    own = results.run / "attempt-1/source/benchmarks/flaky/cpu.cpp"
    own.parent.mkdir(parents=True)
    own.write_text(
        '// by fmeier\nint root = open("/lustre/Acme Corp/evaluation/in"), cpu = a /b/c;'
    )
    store_runs(results.db, [collect_run(RunFolder(results.run), finished=True)])


def test_names_go_from_logs_database_source_and_workbooks(shakedown, results, tmp_path):
    give_names(results, "zeus17")
    book = openpyxl.Workbook()
    book.properties.creator = "Franziska"
    book.active.append(["system", "benchmark", "metric", "value", "unit", "note"])
    book.active.append(["zeus17", "io", "rate", 3.5, "GB/s", "for NightOwl, via 10.20.30.40"])
    book.save(tmp_path / "zeus17.xlsx")
    shakedown("import", tmp_path / "zeus17.xlsx", "--db", results.db)
    unused_or_withheld = [MADE_UP["account-1"], MADE_UP["secret-1"]]
    names = [name for name in MADE_UP.values() if name not in unused_or_withheld]
    names += ["zeus17", "Acme", "Franziska", "NightOwl", "10.20.30.40"]
    for copy, options in {
        "plain": [],
        **dict.fromkeys("ab", ("--anonymize", "--hide", "nightowl")),
    }.items():
        shakedown("bundle", results.folder, "--output", tmp_path / f"{copy}.gz", *options)

    plain, anonymized = (
        unpacked(tmp_path / f"{copy}.gz", tmp_path / copy) for copy in ("plain", "a")
    )
    for folder, expected in ((plain, names), (anonymized, [])):
        text = everything_in(folder)
        assert [name for name in names + unused_or_withheld if name in text] == expected
    assert (tmp_path / "a.gz").read_bytes() == (tmp_path / "b.gz").read_bytes()
    assert "it is anonymized" in shakedown("verify", tmp_path / "a.gz")
    rows = rows_in(anonymized)
    assert [row["value"] for row in rows] == [row["value"] for row in rows_in(plain)]
    assert having(rows, benchmark="io")[0]["system"] == having(rows, benchmark="mpi")[0]["host"]
    [source] = anonymized.rglob("cpu.cpp")
    assert re.fullmatch(
        r'// by user-\d\nint root = open\("[/path\d-]+"\), cpu = a /b/c;', source.read_text()
    )


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_a_tables_columns_of_names_are_replaced(shakedown, tmp_path, form):
    rows = [
        ["system", "Node", "Serial Number", "benchmark", "metric", "value", "unit", "gpu_sn"],
        ["lab", "alpha", 70421, "io", "rate", 70421, "GB/s", "GX 99;Q"],
        ["lab", "ALPHA", 70421, "io", "other", 2.5, "GB/s", "GX 99;Q"],
        ["lab", "rack7n", 1654922006536, "io", "rate", 3.5, "GB/s", "N/A"],
        ["lab", "kestrel", "C8X2KQ3", "io", "rate", 4.5, "GB/s", "N/A"],
    ]
    table = tmp_path / f"table.{form}"
    if form == "csv":
        with table.open("w", encoding="utf-8-sig", newline="") as stream:
            csv.writer(stream, delimiter=";").writerows([["Burn-in results"], *rows])
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(table)
    shakedown("import", table, "--db", tmp_path / "results.sqlite", "--labels", "asset_tag=A-5512")
    shakedown("bundle", tmp_path, "--output", tmp_path / "b.gz", "--anonymize")
    folder = unpacked(tmp_path / "b.gz", tmp_path / "b")
    left = r"(?i)(?<!a:)\b(alpha|rack7n|kestrel|1654922006536|C8X2KQ3|GX 99|A-5512)\b"
    assert re.findall(left, everything_in(folder)) == []
    found = rows_in(folder)
    assert [row["value"] for row in found] == [row["value"] for row in rows_in(tmp_path)]
    serials = [(row["params"] | row["resolved"])["serial_number"] for row in found]
    assert len(set(serials)) == 3
    assert all(re.fullmatch(r"serial-\d", serial) for serial in serials)


@pytest.mark.parametrize("host", ["cpu", "node", "stream"])
def test_a_host_may_be_named_by_one_of_our_own_words(shakedown, results, tmp_path, host):
    give_names(results, host)
    said = shakedown("bundle", results.folder, "--output", tmp_path / "b.gz", "--anonymize")
    assert f"only where they stand as names: {host}" in said
    folder = unpacked(tmp_path / "b.gz", tmp_path)
    [row, *_] = having(rows_in(folder), benchmark="stream", device="cpu", status="ok")
    assert re.fullmatch(r"host-\d+x?", row["host"])
    assert not re.search(rf'"host": ?"{host}"', everything_in(folder))


@pytest.mark.slow
def test_the_reports_are_made_again(shakedown, results, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")  # so that it is put back afterwards
    give_names(results, "zeus17")
    (results.folder / "report.html").write_text("about zeus17")
    shakedown("bundle", results.folder, "--output", tmp_path / "b.gz", "--anonymize")
    page = (unpacked(tmp_path / "b.gz", tmp_path) / "report.html").read_text()
    assert "6.72" in page
    assert not [name for name in ("zeus17", "fmeier", "Acme") if name in page]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Hostname: ares3.hpc.acme.com", "Hostname: host-1.domain-1"),
        ("[ares3:4021] ares30 ares3_0 ARES3X", "[host-1:4021] ares30 host-1_0 ARES3X"),
        ("host=g09 host=g10 -w g[09-10] a[1]", "host=host-1 host=host-2 -w host-1,host-2 a[1]"),
        ("host=host-1 host=ares3", "host=host-2 host=host-1x"),
        ("host=n1 [n1][[4,1],0] n10", "host=host-1 [host-1][[4,1],0] n10"),
        ("Host: head, on host head, a head", "Host: host-1, on host host-1, a head"),
        ("Built by: fmeier@ares3", "Built by: user-1@host-1"),
        ("USER=root, the root rank", "USER=user-1, the root rank"),
        ("--account=proj4711 /p/proj4711/a.yaml", "--account=account-1 /path-1/path-2/path-3.yaml"),
        ("-L/apps/ucx/lib:/usr/lib64 12 GB/s </a>", "-L/path-1/path-2/lib:/usr/lib64 12 GB/s </a>"),
        (
            "Serial Number: 2A4F19C3\nSerial Number: N/A",
            "Serial Number: serial-1\nSerial Number: N/A",
        ),
        ("<serial>4242</serial> 0.4242", "<serial>serial-1</serial> 0.4242"),
        ("10.1.2.3:22 127.0.0.1 10.1.2.3", "198.18.0.1:22 127.0.0.1 198.18.0.1"),
        ("version 12.9.1.4, vbios 96.00.74.00.01", "version 12.9.1.4, vbios 96.00.74.00.01"),
        ("fe80::1c2:3ff:fe04:5 at 12:30:45 0000:3b:00.0", "2001:db8::1 at 12:30:45 0000:3b:00.0"),
        ("SLURM_JOB_USER=fmeier\nfmeier", "SLURM_JOB_USER=user-1\nuser-1"),
        ('declare -x PBS_O_LOGNAME="root"', 'declare -x PBS_O_LOGNAME="user-1"'),
        ("SLURM_SUBMIT_HOST=login\nMASTER_ADDR=g1", "SLURM_SUBMIT_HOST=host-2\nMASTER_ADDR=host-1"),
        ("SLURM_JOB_NODELIST=g[1-2],h7", "SLURM_JOB_NODELIST=host-1,host-2,host-3"),
        ("LSB_MCPU_HOSTS=ares1 4 ares2 4", "LSB_MCPU_HOSTS=host-1 4 host-2 4"),
        (
            "SLURM_CLUSTER_NAME=olympus SLURM_JOB_ID=7",
            "SLURM_CLUSTER_NAME=cluster-1 SLURM_JOB_ID=7",
        ),
        ("UserId=fmeier(51) GroupId=chem(9)", "UserId=user-1(51) GroupId=group-1(9)"),
        ("BatchHost=ares ReqNodeList=(null)", "BatchHost=host-1 ReqNodeList=(null)"),
        ("Linux ares 5.14.0-70.el9 #1 SMP", "Linux host-1 5.14.0-70.el9 #1 SMP"),
        ("Rocky Linux release 9.4.1, Linux kernel 5.14.0", None),
        (
            "uid=51(fmeier) gid=9(chem) groups=9(chem),12(acme staff)",
            "uid=51(user-1) gid=9(group-2) groups=9(group-2),12(group-1)",
        ),
        ("+ export HF_TOKEN=abc123xyz; use abc123xyz", "+ export HF_TOKEN=secret-1; use secret-1"),
        ("export WANDB_PASS='two words'", "export WANDB_PASS='secret-1'"),
        ("AWS_SECRET_ACCESS_KEY=wJal/K7MD+bPx/fi", "AWS_SECRET_ACCESS_KEY=secret-1"),
        ("setenv DB_PASSWORD 4711", "setenv DB_PASSWORD secret-1"),
        ("export ODD=q8Zr2Lm0Xw4Tt7Yb1Nc5", "export ODD=secret-1"),
        ('--api-key k3y-1 {"password": "p4ss"}', '--api-key secret-1 {"password": "secret-2"}'),
        ("Authorization: Bearer abcd.1234", "Authorization: Bearer secret-1"),
        ("login hf_" + "aB3" * 11, "login secret-1"),
        ("max_tokens=4096 ms_per_token=12.53 time per token: 9 ms Test PASS: all", None),
        ("TOKENIZERS_PARALLELISM=false USE_TOKEN=1 API_KEY=$KEY I_MPI_PIN_DOMAIN=socket", None),
        ("MAC:3C:EC:EF:01:02:03", "MAC:02:00:00:00:00:01"),
        ("GPU-5f1e0c2a-77aa-4bd1-9c03-0123456789ab", "GPU-00000000-0000-0000-0000-000000000001"),
    ],
)
def test_what_a_log_may_say(line, expected):
    found = Identities()
    found.find_in_text(line)
    assert Pseudonyms(found, (), ()).text(line) == (expected or line)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"notes": {"block_device": "/dev/mapper/vg_acme-scratch"}}, "/dev/mapper/path-1"),
        ({"notes": {"block_device": "/dev/nvme0n1"}}, "/dev/nvme0n1"),
        ({"notes": {"mount_point": "/acme"}}, "/path-1"),
        ({"storage": {"shared": "$WORK/acme"}}, "path-1/path-2"),
    ],
)
def test_a_scratch_folder_and_its_volume(data, expected):
    found = Identities()
    found.find_in_data(data)
    [changed] = Pseudonyms(found, (), ()).data(data).values()
    assert list(changed.values()) == [expected]


@pytest.mark.slow
def test_real_logs_give_the_same_results_when_anonymized(shakedown, tmp_path):
    logs = PROJECT.parent / "shared" / "logs"
    if not logs.is_dir():
        pytest.skip("there is no collection of real logs")
    folders = [logs / name for name in ("nccl-tests", "namd")]
    shakedown("import", *folders, "--db", tmp_path / "results.sqlite", "--system", "lab")
    shakedown("bundle", tmp_path, "--output", tmp_path / "b.gz", "--anonymize")
    folder = unpacked(tmp_path / "b.gz", tmp_path)
    assert [row["value"] for row in rows_in(folder)] == [row["value"] for row in rows_in(tmp_path)]
    assert not re.search(r"Pid +\d+ on +(?!host-|localhost)\w", everything_in(folder))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_names_go_from_a_study_in_any_encoding(shakedown, results, tmp_path, encoding):
    give_names(results, "zeus17")
    study = results.run / "attempt-1/source/study.yaml"
    study.write_bytes("# zeus17 for Müller\nrepeats: 3\n".encode(encoding))
    store_runs(results.db, [collect_run(RunFolder(results.run), finished=True)])
    shakedown(
        "bundle", results.folder, "--output", tmp_path / "a.gz", "--anonymize", "--hide", "Müller"
    )
    [kept] = unpacked(tmp_path / "a.gz", tmp_path / "a").rglob("source/study.yaml")
    assert re.match(r"# host-\d+ for \w+-\d+\n", kept.read_text())
