"""Conclusions follow from what a benchmark declares, and never from what anything is called."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict, replace

import pytest

from golden.corpus import NAMES, findings_text, json_of, report_text
from golden.test_golden import COMPARISONS
from shakedown.config.study import load_study, study_names
from shakedown.model import PROFILE, SHARED_NAMES
from shakedown.store.read import load_dataset

# A benchmark declares these too, so they can be renamed.
SHARED = SHARED_NAMES - {"scaling", "src", "dst"}


class Renaming:
    """Gives every benchmark, own parameter and metric a name that means nothing."""

    def __init__(self, dataset):
        rows = (row for row in dataset.results if row.benchmark != PROFILE)
        self.definitions = {row.benchmark: row.definition for row in rows}
        names = set(self.definitions)
        for info in self.definitions.values():
            names |= {*info.params, *info.metrics} - SHARED
        # The first letters stay, because parameters are listed in alphabetical order.
        self.new = {name: f"{name[:2]}{at:03}x" for at, name in enumerate(sorted(names))}
        self._old = {new.lower(): old for old, new in self.new.items()}

    def write(self, source, destination):
        shutil.copy(source, destination)
        definitions = {
            self.new[name]: asdict(self._definition(name, info))
            for name, info in self.definitions.items()
        }
        of_cases = f"SELECT id FROM cases WHERE benchmark <> '{PROFILE}'"
        with closing(sqlite3.connect(destination)) as connection, connection:
            connection.create_function("new", 1, lambda name: self.new.get(name, name))
            connection.create_function("new_keys", 3, self._keys)
            connection.executescript(f"""
                UPDATE cases SET benchmark = new(benchmark),
                    params = new_keys(params, benchmark, params),
                    resolved = new_keys(resolved, benchmark, params);
                UPDATE figures SET metric = new(metric) WHERE case_row IN ({of_cases});
                UPDATE samples SET metric = new(metric)
                    WHERE launch IN (SELECT id FROM launches WHERE case_row IN ({of_cases}));
            """)
            for run, text in connection.execute("SELECT id, details FROM runs").fetchall():
                details = json.loads(text)
                stored = {
                    self.new.get(name, name): one for name, one in details["benchmarks"].items()
                }
                details["benchmarks"] = stored | {
                    name: info | {"method": stored.get(name, {}).get("method", "")}
                    for name, info in definitions.items()
                }
                details["study"] = self._study(details["study"])
                update = "UPDATE runs SET details = ? WHERE id = ?"
                connection.execute(update, (json.dumps(details), run))
        return destination

    def undone(self, text):
        return re.sub(
            r"[\w-]{1,2}\d{3}x\b", lambda new: self._old.get(new[0].lower(), new[0]), text
        )

    def _definition(self, name, info):
        new = self.new
        return replace(
            info,
            short_name=info.short_name or name,
            headline=new.get(info.headline, ""),
            other_headlines=[new[old] for old in info.other_headlines if old in info.metrics],
            sweep=new.get(info.sweep, info.sweep),
            name_order=[new.get(old, old) for old in info.name_order],
            params={new.get(old, old): one for old, one in info.params.items()},
            metrics={
                new[old]: replace(one, label=one.label or old.replace("_", " "))
                for old, one in info.metrics.items()
            },
        )

    def _keys(self, text, benchmark, params):
        values, profiled = json.loads(text), json.loads(params).get("of")
        definition = self.definitions.get(profiled or benchmark)
        if definition is None:  # a profile of a benchmark that has no results
            return text
        own = definition.params.keys() - SHARED
        if "of" in values:
            values["of"] = self.new[profiled]
        return json.dumps({self.new[k] if k in own else k: v for k, v in values.items()})

    def _study(self, study):
        report = study.get("report") or {}
        benchmarks = {name: self.new[name] for name in self.definitions}
        for key in {"text", "titles"} & report.keys():
            report[key] = {benchmarks.get(name, name): one for name, one in report[key].items()}
        if "sections" in report:
            report["sections"] = [benchmarks.get(name, name) for name in report["sections"]]
        # A study that was stored without its stand-ins gets the shipped ones, by the old names.
        today = load_study(study["name"]) if study.get("name") in study_names() else None
        if today and today.question == study.get("question"):
            shipped = {} if "answer" in report else today.report.stand_ins
            report["stand_ins"] = {
                benchmarks.get(name, name): [benchmarks.get(other, other) for other in others]
                for name, others in report.get("stand_ins", shipped).items()
            }
            study["report"] = report
        return study


@pytest.fixture
def renamed(database, name, tmp_path):
    renaming = Renaming(load_dataset(database(name)))
    return renaming, renaming.write(database(name), tmp_path / "renamed.sqlite")


def comparable(lines):
    """Without the checksums of rows, and the spellings that a kind or a heading makes of a name."""
    return [re.sub("#[0-9a-f]{6}", "", line).replace("_", "-").lower() for line in lines]


@pytest.mark.parametrize("name", NAMES)
def test_the_findings_and_the_report_stay_the_same(database, name, renamed):
    renaming, copy = renamed
    assert not {row.benchmark for row in load_dataset(copy).results} & set(renaming.new)
    for text_of in (findings_text, report_text):
        expected = comparable(text_of(database(name)))
        assert comparable(map(renaming.undone, text_of(copy))) == expected


@pytest.mark.parametrize("name", COMPARISONS)
def test_a_comparison_stays_the_same(database, name, renamed):
    renaming, copy = renamed

    def verdicts(db):
        data = json_of("compare", db, db, *COMPARISONS[name].split())
        keys = ("verdict", "ratio", "regression", "notes")
        return data["summary"], [[result[key] for key in keys] for result in data["results"]]

    assert renaming.undone(json.dumps(verdicts(copy))) == json.dumps(verdicts(database(name)))
