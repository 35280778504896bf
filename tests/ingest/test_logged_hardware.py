"""The hardware that logs state, or that a study declares."""

import json
import sqlite3
from contextlib import closing

import pytest

from shakedown.bundle.packing import gather
from shakedown.bundle.verification import verify_folder
from shakedown.cli.main import main
from shakedown.config.report_options import DeclaredNode
from shakedown.parsers.outcome import GpuFacts
from shakedown.parsers.platforms import stated_gpu
from shakedown.store.read import load_dataset
from support.documents import assessed, composed, section, words
from support.made_up_logs import stream


def device(name, mhz, sms=100):
    peak = f"Memory: {mhz} MHz x 4096-bit = {mhz * 1.024} GB/s PEAK, ECC is OFF"
    return f'CUDA Device 0: "{name}" {sms} SMs(9,0) {peak}\n'


def imported(folder, *logs):
    database = folder / "out" / "results.sqlite"
    for at, (triad, line) in enumerate(logs):
        log = folder / f"{at}.txt"
        log.write_text(stream(triad, n=2**28 + at).replace("Precision", f"{line}Precision"))
        assert main(["import", str(log), "--db", str(database), "--system", "s"]) == 0
    return load_dataset(database).latest()


def test_a_stated_peak_becomes_the_ceiling(tmp_path):
    context = assessed(imported(tmp_path, (800, device("Z9", 1000)))).context
    assert context.ceiling(context.headlines[0]).value == pytest.approx(1024)


def test_another_gpus_peak_is_no_ceiling(tmp_path):
    dataset = imported(tmp_path, (800, device("Z9", 1000)), (200, device("Z1", 250)))
    context = assessed(dataset).context
    peaks = {row.value: (peak := context.ceiling(row)) and peak.value for row in context.headlines}
    assert peaks[800] in (None, 1024)
    assert peaks[200] in (None, 256)


def test_hpl_states_its_clock_and_no_model():
    text = "Peak clock frequency: 1500 MHz\nSM version : 100\nNumber of SMs : 120\n"
    assert stated_gpu(text) == GpuFacts(120, "10.0", 1500)
    assert stated_gpu(text + text.replace("120", "80")) is None


def test_a_log_alone_decides_no_verdict(tmp_path, capsys):
    """Its clock and its multiprocessors are far below the design of the part that it names."""
    imported(tmp_path, (3050, device("NVIDIA H100 80GB HBM3", 3200, sms=60)))
    capsys.readouterr()
    main(["health", "--db", str(tmp_path / "out"), "--format", "json"])
    health = json.loads(capsys.readouterr().out)
    assert health["faults"] == []
    assert "multiprocessors" not in json.dumps(health["checked"]).lower()


def test_an_import_that_did_not_read_the_peak_still_verifies(tmp_path):
    imported(tmp_path, (800, device("Z9", 1000)))
    with closing(sqlite3.connect(tmp_path / "out" / "results.sqlite")) as database, database:
        path = "'$.gpus[0].max_memory_mhz'"
        database.execute(f"UPDATE machines SET description = json_set(description, {path}, NULL)")
    gather(tmp_path / "out", tmp_path / "bundle")
    found = verify_folder(tmp_path / "bundle")
    assert [one for one in found.problems if not one.startswith("findings")] == []
    assert found.unread == {"max_memory_mhz"}


def test_a_study_can_say_what_an_undescribed_system_is(tmp_path):
    dataset = imported(tmp_path, (800, ""))
    assert "system" not in [one.name for one in composed(dataset).appendix]
    report = composed(dataset, systems={"s": DeclaredNode(hardware="2 × Z9 workstation")})
    assert "2 × Z9 workstation" in report.title
    assert "Hardware (declared) 2 × Z9 workstation" in words(section(report, "system"))
