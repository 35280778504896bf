"""A new kind of conclusion is one module."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from golden.corpus import report_text
from shakedown import topics
from shakedown.config.options import read_options
from shakedown.core.errors import InputError
from shakedown.core.paths import PROJECT
from shakedown.pipeline.start import whole_setup
from support.verdicts import answer, case, database, run

FALLING = [1000, 950, 900, 800, 750]
AS_SYMPTOM = """
from shakedown.analysis.components import component_of
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose

@dataclass(frozen=True, kw_only=True)
class Fading(Symptom, Drift):
    kind: str = 'drift'

@diagnose.register
def _diagnose(finding: Fading, context: Evaluation) -> Diagnosis:
    return Diagnosis("It overheats.", "Clean the fan.")

def symptoms(context):
    for drift in analyze(context):
        yield Fading(rows=drift.rows, loss=drift.loss, components=[component_of(drift.rows[0])])

TOPIC = Topic(500, symptoms)
"""
OWN_SECTION = """
from shakedown.document.blocks import line
from shakedown.topics.base import TopicSection
TOPIC = Topic(500, analyze, section=TopicSection("noise", "Noise", lambda _: [line("Loud.")]))
"""


@pytest.fixture
def add_topic(tmp_path, monkeypatch):
    """Adds the manual's example, and any further text, as a module of the package."""
    manual = (PROJECT / "docs/extending.md").read_text()
    [example] = re.findall(r'```python\n("""Rates that fall.*?)```', manual, re.DOTALL)
    monkeypatch.setattr(topics, "__path__", [*topics.__path__, str(tmp_path)])
    yield lambda more="": (tmp_path / "added.py").write_text(example + more)
    sys.modules.pop("shakedown.topics.added", None)


def test_the_manual_s_topic_reaches_the_findings_and_the_report(add_topic, tmp_path, capsys):
    add_topic()
    db = database(tmp_path / "a.sqlite", run(1, case(FALLING), case(FALLING[::-1], "other")))
    [found] = [one for one in answer(capsys, "findings", "--db", db)[1] if one["kind"] == "drift"]
    assert found["data"] == {"loss": 0.25}
    sections = "\n".join(report_text(Path(db))).split("\n## ")
    quoting = [section.partition("\n")[0] for section in sections if "loses 25%" in section]
    assert quoting[1:] == ["Drift", "Health", "Memory bandwidth"]  # after page 1


def test_a_topic_s_symptom_is_a_fault(add_topic, tmp_path, capsys):
    add_topic(AS_SYMPTOM)
    db = database(tmp_path / "a.sqlite", run(1, case(FALLING, host="n1", device="gpu", gpu=3)))
    status, health = answer(capsys, "health", "--db", db)
    [fault] = health["faults"]
    assert (status, fault["hosts"], fault["gpus"][0]["index"]) == (1, ["n1"], 3)
    assert (fault["cause"], fault["action"]) == ("It overheats.", "Clean the fan.")


def test_a_topic_may_have_its_own_section(add_topic, tmp_path):
    db = Path(database(tmp_path / "a.sqlite", run(1, case(FALLING), case(5, "other"))))
    add_topic(OWN_SECTION)
    assert "## Noise\nLoud." in "\n".join(report_text(db))


def test_a_study_may_name_an_added_topic_s_section(add_topic, tmp_path):
    db = Path(database(tmp_path / "a.sqlite", run(1, case(3000))))
    study = tmp_path / "study.yaml"
    study.write_text(
        "experiments: [{benchmark: stream}]\nreport: {sections: [noise], titles: {noise: Din}}"
    )
    with pytest.raises(InputError, match="there is no section 'noise'"):
        whole_setup(read_options({"study": str(study)}))
    add_topic(OWN_SECTION)
    importlib.invalidate_caches()
    whole_setup(read_options({"study": str(study)}))
    headings = [line for line in report_text(db, study=study) if line.startswith("## ")]
    assert headings[headings.index("## Health") + 1] == "## Din"


def test_a_finding_about_no_one_benchmark_is_not_lost(add_topic, tmp_path):
    db = Path(database(tmp_path / "a.sqlite", run(1, case(3000))))
    add_topic("TOPIC = Topic(500, lambda c: [Drift(rows=c.best, system='a', loss=0.5)])")
    assert "## Other findings\nOver its launches, STREAM" in "\n".join(report_text(db))


def test_findings_need_no_charting_library():
    program = (
        "import sys; sys.path.insert(0, 'src');"
        "sys.modules['altair'] = sys.modules['vl_convert'] = None;"
        "from shakedown.cli.main import main;"
        "sys.exit(main(['findings', '--db', 'examples/h100-server/results.sqlite']))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=PROJECT, check=True, capture_output=True)
