"""Everything that the user asked for, read and checked before anything is built."""

from dataclasses import dataclass, replace
from pathlib import Path

from shakedown.config.benchmarks import Benchmark, load_benchmarks
from shakedown.config.options import Options, parse_labels
from shakedown.config.programs import builds_in
from shakedown.config.selection import Selection, parse_names
from shakedown.config.site import Site, load_site
from shakedown.config.storage import SHARED
from shakedown.config.study import Experiment, Study, checked_study, load_study
from shakedown.core.errors import InputError, suggest
from shakedown.model import SOAK, Retest

_SOAK_SECONDS = {"full": 86400.0, "source": 86400.0}


@dataclass(frozen=True)
class Setup:
    options: Options
    study: Study
    site: Site
    benchmarks: dict[str, Benchmark]  # those that the study uses and the selection keeps
    selection: Selection
    labels: dict[str, str]
    retest: Retest | None = None  # what --retest came to, once the nodes were surveyed

    @property
    def soak_seconds(self) -> float:
        stated = (self.options.soak, self.study.soak, _SOAK_SECONDS.get(self.options.size, 0))
        return next(seconds for seconds in stated if seconds is not None)

    def keeps(self, experiment: Experiment) -> bool:
        """Whether it is to run. To --only, the soak's experiments are one benchmark, `soak`."""
        selection, name = self.selection, experiment.benchmark
        if experiment.layer != SOAK:
            return selection.keeps_benchmark(name)
        is_on = self.soak_seconds > 0 and selection.keeps_benchmark(SOAK)
        return is_on and name not in selection.skip.benchmarks


def benchmark_folders(options: Options, site: Site) -> list[Path]:
    return [Path(name) for name in [*site.benchmarks, options.benchmarks] if name]


def site_of(options: Options) -> Site:
    """The site file, if any, with --partition, --account and --nodes laid over it."""
    site = load_site(Path(options.site) if options.site else None)
    for name in ("partition", "account", "nodes"):
        if getattr(options, name) and options.scheduler != "slurm":
            hint = "; without Slurm, choose among a site file's `hosts:` with --only node:NAME"
            raise InputError(f"--{name} needs -profile slurm{hint if name == 'nodes' else ''}")
    slurm = replace(
        site.slurm,
        partition=options.partition or site.slurm.partition,
        account=options.account or site.slurm.account,
    )
    if count := options.node_count:
        slurm = replace(slurm, max_nodes=min(count, slurm.max_nodes or count))
    elif isinstance(options.nodes, str):
        slurm = replace(slurm, nodes=[options.nodes])
    return replace(site, slurm=slurm)


def load_setup(options: Options) -> Setup:
    site = site_of(options)
    known = load_benchmarks(benchmark_folders(options, site), options.size)
    site = _with_checked_programs(site, known, options.site)
    study = checked_study(load_study(options.study, options.size), known)
    supplied = (_as_supplied(each, known[each.benchmark], site) for each in study.experiments)
    study = replace(study, experiments=[each for each in supplied if each] or study.experiments)
    names = [*known, SOAK]
    selection = Selection(
        parse_names(options.only, "--only", names), parse_names(options.skip, "--skip", names)
    )
    in_study = dict.fromkeys(SOAK if e.layer == SOAK else e.benchmark for e in study.experiments)
    if (options.soak or study.soak) and SOAK not in in_study:
        raise InputError(
            f"the study '{study.name}' has no experiment with `layer: soak` to soak with"
        )
    for name in selection.only.benchmarks:
        if name not in in_study:
            raise InputError(
                f"--only: the study '{study.name}' does not run {name}; "
                f"it runs {', '.join(in_study)}"
            )
    setup = Setup(options, study, site, {}, selection, site.labels | parse_labels(options.labels))
    used = {
        each.benchmark: known[each.benchmark] for each in filter(setup.keeps, study.experiments)
    }
    if not used and SOAK in in_study and selection.keeps_benchmark(SOAK) and not setup.soak_seconds:
        raise InputError(f"the soak has no time at --size {options.size}; give one, as --soak 8h")
    if not used:
        raise InputError("--only and --skip leave nothing to measure")
    return replace(setup, benchmarks=used)


def _as_supplied(experiment: Experiment, benchmark: Benchmark, site: Site) -> Experiment | None:
    """An `if_supplied` experiment without what the site lacks, or None if that is all of it."""
    if not (experiment.if_supplied and benchmark.program):
        return experiment
    if benchmark.program.supplied and benchmark.name not in site.programs:
        return None
    if benchmark.runs_site_checks and not site.checks:
        return None
    if not benchmark.loads_scratch or site.storage.shared:
        return experiment
    local = [word for word in experiment.params["scratch"] if word != SHARED]
    return replace(experiment, params=experiment.params | {"scratch": local}) if local else None


def _with_checked_programs(site: Site, known: dict[str, Benchmark], file: str | None) -> Site:
    """The site with the builds in its archives, once its programs and datasets are checked."""
    outside = {name: each.program for name, each in known.items() if each.program}
    for key, names in (("programs", site.programs), ("datasets", site.datasets)):
        for name in names.keys() - outside.keys():
            hint = suggest(name, outside)
            raise InputError(
                f"{file}: {key}: no benchmark '{name}' runs an outside program; {hint}"
            )
    for name in site.datasets:
        if "dataset" not in known[name].params:
            raise InputError(f"{file}: datasets: {name} has no parameter 'dataset'")
    programs = {}
    for name, builds in site.programs.items():
        if any(build.pull_from for build in builds) and not outside[name].published:
            raise InputError(f"{file}: programs.{name}: we know of no image of it to pull")
        try:
            programs[name] = [each for build in builds for each in builds_in(build, outside[name])]
        except (ValueError, OSError) as error:
            raise InputError(f"{file}: programs.{name}: {error}") from None
    return replace(site, programs=programs)
