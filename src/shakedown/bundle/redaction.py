"""Takes out of a stored run what today's Shakedown would not have recorded.

Earlier versions kept every `env` value, the whole site, and whatever lay in the checkout. The
database and the raw files get the same changes, and nothing is derived again, so a run verifies
afterwards if and only if it did before.
"""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from shakedown.bundle.layout import run_folder
from shakedown.bundle.rebuild import counted_launches
from shakedown.core.decoding import from_data, read_json
from shakedown.core.errors import InputError
from shakedown.core.files import digest_of, write_atomically
from shakedown.core.paths import PROJECT
from shakedown.core.source import (
    STAMP,
    VARIANTS,
    benchmark_of,
    digest_of_files,
    is_pipeline,
    looks_like_source,
)
from shakedown.measure.collect import planned_attempts
from shakedown.measure.journal import DATABASE, Attempt, RunFolder, committed_files
from shakedown.measure.masking import SCRIPT, Mask
from shakedown.measure.records import LaunchRecord
from shakedown.measure.withholding import (
    WITHHELD,
    Change,
    Policy,
    kept_study,
    kept_variants,
    marker,
    used_site,
    values_in,
    with_values,
    without_tags,
)
from shakedown.model import RunInfo
from shakedown.store.read import load_runs
from shakedown.store.rewriting import rewrite_run

_DIGEST = re.compile(r"\b(?:[0-9a-f]{12}|site-[0-9a-f]{6})\b")
_PIPELINE = "pipeline/"


def exposes_values(run: RunInfo) -> bool:
    policy, settings = _policy(run), [run.site, run.study]
    return run.origin == "measured" and any(policy.exposes(*each) for each in values_in(settings))


def mask_of(runs: list[RunInfo]) -> Mask:
    """What hides, in any other text, the values that these runs expose."""
    held = ((run, each) for run in runs for each in values_in([run.site, run.study]))
    return Mask.of(each for run, each in held if each[0] and _policy(run).exposes(*each))


def redact(folder: Path) -> bool:
    """The results in a bundle's layout, in place. Returns whether anything changed."""
    changed = False
    for info in load_runs(folder / DATABASE):
        if info.origin != "measured":
            continue
        run = run_folder(folder, info)
        if not (redaction := _Redaction(info, run)).has_work:
            continue
        changed = True
        rewrite_run(folder / DATABASE, info.id, redaction)
        for path in committed_files(run.folder):
            old = str(path.relative_to(folder)), path.read_bytes()
            if (new := redaction.file(*old)) != old:
                path.unlink()
                if new:
                    write_atomically(folder / new[0], new[1])
    return changed


def _policy(run: RunInfo) -> Policy:
    return Policy(frozenset(run.study.get("safe_env", []) + run.site.get("safe_env", [])))


def _is_earlier(attempt: Attempt) -> bool:
    """Whether a version that withheld nothing recorded it."""
    header = read_json(dict[str, Any], attempt.folder / "header.json")
    return "safe_env" not in header["setup"]["site"]


class _Redaction:
    def __init__(self, info: RunInfo, run: RunFolder) -> None:
        self._prefix, policy = f"raw/{run.id}/", _policy(info)
        self._policy, self._attempts = policy, {each.folder.name: each for each in run.attempts()}
        headers = [asdict(each.header.setup) for each in self._attempts.values()]
        variables = values_in([*headers, info.site, info.study])
        exposed = [each for each in variables if policy.exposes(*each)]
        self._markers = {each: marker(str(number)) for number, each in enumerate(exposed, 1)}
        self._sources = {
            name: SourceFilter(attempt, self._withheld, has_strays=_is_earlier(attempt))
            for name, attempt in self._attempts.items()
        }
        self.has_work = bool(exposed) or any(each.has_strays for each in self._sources.values())
        self._last = next((each.folder.name for each in reversed(planned_attempts(run))), None)
        self._mask = Mask.of(each for each in exposed if each[0])
        self._digests = self._new_digests(run) if exposed else {}
        self._is_damaged = False
        self._reworded: dict[tuple[str, str], str] = {}  # by key and text
        for launch in counted_launches(run) if self._mask.reach else ():
            with suppress(InputError):  # a damaged record has no verdict to spare
                self._mask = self._mask.sparing_verdict(launch.logs, launch.judge)

    def file(self, name: str, content: bytes) -> tuple[str, bytes] | None:
        if not name.startswith(self._prefix):
            return name, content  # an author's
        part, _, within = name.removeprefix(self._prefix).partition("/")
        if within.startswith("source/"):
            if part not in self._sources:  # of a start that was cut short
                return None
            kept = self._sources[part].file(within.removeprefix("source/"), content)
            return None if kept is None else (name, kept)
        if within.startswith("author-files/"):
            return name, content
        text = content.decode(errors="surrogateescape")
        if name.endswith(".json"):
            try:
                new = self._json(part, within, text)
            except (InputError, ValueError, LookupError, TypeError):
                self._is_damaged = True  # as `verify` will say
                new = self._renamed(self._mask.command(text))
        elif name.endswith(".problem"):
            new = self._words("reason", text)
        else:
            is_command = name.endswith((SCRIPT, ".log"))  # a preflight's log opens with one
            new = self._renamed((self._mask.command if is_command else self._mask.output)(text))
        renamed = self._prefix + self._renamed(name.removeprefix(self._prefix))
        return renamed, new.encode(errors="surrogateescape")

    def cell(self, table: str, column: str, value: Any) -> Any:
        if column == "command":
            return self._mask.command(value)
        if column == "build":
            return self._renamed(value)
        if table != "runs" and self._is_damaged:  # so not all that its files said is known
            return self._in_words(value, key=column)
        if table != "runs":
            return self._as_in_files(column, value)
        site = self._used(value["site"], self._last)
        settings = with_values({"site": site, "study": value["study"]}, self._withheld)
        builds = {self._renamed(name): build for name, build in value["builds"].items()}
        for name in filter(value.get, ("failed_tries", "searches")):
            value = value | {name: self._in_words(value[name], {"reason"})}
        return value | without_tags(settings) | {"builds": builds}

    def _withheld(self, name: str, value: str) -> str:
        exposed = self._policy.exposes(name, value)
        return self._markers.get((name, value), WITHHELD) if exposed else value

    def _new_digests(self, run: RunFolder) -> dict[str, str]:
        """New digests for those made from the values, since a guess could be tested on them."""
        digests: dict[str, str] = {}
        for attempt in planned_attempts(run):
            for each in (each for job in attempt.job_records() for each in job.assignments):
                for digest in filter(None, (each.definition, each.fingerprint)):
                    digests.setdefault(digest, digest_of([run.id, len(digests)]))
            for toolchain in attempt.plan.toolchains.values():
                if build := toolchain.supplied:
                    env = {name: self._withheld(name, value) for name, value in build.env.items()}
                    names = (
                        toolchain.name,
                        replace(toolchain, supplied=replace(build, env=env)).name,
                    )
                    digests.update(zip(*map(_DIGEST.findall, names), strict=True))
        return digests

    def _renamed(self, text: str) -> str:
        return _DIGEST.sub(lambda found: self._digests.get(found[0], found[0]), text)

    def _used(self, site: dict[str, Any], attempt: str | None) -> dict[str, Any]:
        if not attempt:
            return site
        setup = self._attempts[attempt].header.setup
        whole, used = asdict(setup.site), asdict(used_site(setup))
        return {key: used[key] if used[key] != whole[key] else site[key] for key in site}

    def _json(self, part: str, within: str, text: str) -> str:
        data = json.loads(text)
        if part == "launches":
            return self._record(data, text)
        new = data
        if within == "header.json":
            setup = data["setup"] | {"site": self._used(data["setup"]["site"], part)}
            new = data | {"setup": with_values(setup, self._withheld)}
        elif within == "plan.json":
            new = data | {"groups": with_values(data["groups"], self._withheld)}
        elif within == "programs.json" or within.startswith("job-"):
            new = json.loads(self._renamed(json.dumps(self._in_words(data, {"reason", "problem"}))))
            if within.startswith("job-") and new.get("groups"):
                new["groups"] = with_values(new["groups"], self._withheld)
        return text if new == data else json.dumps(new, indent=1) + "\n"

    def _record(self, data: dict[str, Any], text: str) -> str:
        new = data | {key: self._in_words(data[key]) for key in ("observed", "outcomes")}
        new["command"] = self._mask.command(data["command"])
        return text if new == data else from_data(LaunchRecord, new, "a record").as_json()

    def _in_words(self, data: Any, keys: set[str] | None = None, key: str = "") -> Any:
        """JSON with its texts masked: those under these keys, or all that a program gave."""
        if isinstance(data, dict):
            return {name: self._in_words(each, keys, name) for name, each in data.items()}
        if isinstance(data, list):
            return [self._in_words(each, keys, key) for each in data]
        is_wanted = key in keys if keys else key not in ("status", "flags")
        return self._words(key, data) if isinstance(data, str) and is_wanted else data

    def _words(self, key: str, text: str) -> str:
        if key in ("reason", "problem"):
            key, new = "reason", self._renamed(self._mask.reason(text))
        else:  # the key may be the variable's name
            new = self._mask.output(f"{key}={text}").partition("=")[2]
        if new != text:
            self._reworded[key, text] = new
        return new

    def _as_in_files(self, key: str, data: Any) -> Any:
        """The data with the changes made to the files. The rest would be derived as it is."""
        if isinstance(data, dict):
            return {name: self._as_in_files(name, each) for name, each in data.items()}
        if isinstance(data, list):
            return [self._as_in_files(key, each) for each in data]
        if not isinstance(data, str) or (key, data) in self._reworded:
            return self._reworded.get((key, data), data)
        notes = data.split(" or ")  # where launches differed
        reworded = [self._reworded.get((key, note), note) for note in notes]
        return data if reworded == notes else " or ".join(sorted(set(reworded)))


@dataclass
class SourceFilter:
    attempt: Attempt
    withhold: Change
    has_strays: bool  # it was kept by a version that took all there was in the checkout

    def file(self, name: str, content: bytes) -> bytes | None:
        """The content to share, or None to leave it out. `name` is within the kept source."""
        if name == "study.yaml":
            return kept_study(content, self.attempt.header.setup.study.variants, self.withhold)
        if name == _PIPELINE + VARIANTS:
            return kept_variants(content, self.withhold)
        if name == _PIPELINE + STAMP:  # so that the rest is still the revision that it was
            return (json.dumps(json.loads(content) | {"sources": self._digest}) + "\n").encode()
        if name == "caveats.txt":
            lines = content.decode(errors="replace").splitlines(keepends=True)
            named = (line.lstrip("'").partition(" ")[0] for line in lines)
            pairs = zip(lines, named, strict=True)
            return "".join(line for line, file in pairs if not self._is_stray(file)).encode()
        return None if self._is_stray(name) else content

    def _is_stray(self, name: str) -> bool:
        if not (self.has_strays and name.startswith(_PIPELINE)):
            return False
        name = name.removeprefix(_PIPELINE)
        is_ours = benchmark_of(name) in self._benchmarks
        return not (is_ours and looks_like_source(name) and is_pipeline(name))

    @cached_property
    def _benchmarks(self) -> set[str | None]:
        """The built-in ones and the study's; None stands for the files of no benchmark."""
        study = self.attempt.header.setup.study
        built_in = (path.name for path in (PROJECT / "benchmarks").iterdir())
        named = (each.benchmark for each in study.experiments)
        return {None, *built_in, *named, *study.report.named_sections}

    @cached_property
    def _digest(self) -> str:
        root = self.attempt.source.pipeline
        names = (str(path.relative_to(root)) for path in committed_files(root))
        files = (
            (name, self.file(_PIPELINE + name, (root / name).read_bytes()))
            for name in names
            if name != STAMP
        )
        return digest_of_files((name, content) for name, content in files if content is not None)
