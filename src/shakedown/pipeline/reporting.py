"""The end of a run: its report, its summary, and whether it counts as a success."""

from pathlib import Path

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.known_good import judge_named
from shakedown.acceptance.outputs import as_summary
from shakedown.core.errors import InputError, ShakedownError, missing_module
from shakedown.core.files import locked
from shakedown.core.messages import say
from shakedown.core.node_lock import RENDERING_PATIENCE_SECONDS, between_launches
from shakedown.health.explanation import Explanation
from shakedown.health.outputs import as_text
from shakedown.measure.journal import DATABASE, Attempt
from shakedown.model.dataset import Dataset, configuration_name
from shakedown.pipeline.faults_so_far import note_faults
from shakedown.pipeline.summary import summary
from shakedown.report.inputs import analysis_options, kept_or, stored_inputs
from shakedown.store.read import load_dataset


def conclude(attempt: Attempt) -> list[str]:
    """The paths of the reports, once they are rendered and the summary is told."""
    database = attempt.run.outdir / DATABASE
    dataset = load_dataset(database)
    files: list[Path] = []
    try:
        if attempt.header.setup.options.report:
            files = _report(database)
    finally:
        say(summary(dataset, attempt.run.id))
        say(f"Database: {database}")
        for file in files:
            say(f"Report:   {file}")
        say(_verdicts(dataset, attempt, database))
    results = dataset.of_runs([attempt.run.id]).results
    if any(r.status in ("failed", "invalid") or "incomplete" in r.flags for r in results):
        raise ShakedownError(
            "some cases failed, were invalid or are incomplete; "
            "-resume tries the failed and missing launches again"
        )
    return [str(file) for file in files]


def _verdicts(dataset: Dataset, attempt: Attempt, database: Path) -> str:
    """The verdicts on the run's system, from all that the database knows of it."""
    info = dataset.runs[attempt.run.id]
    own = dataset.of_systems([configuration_name(info.system, info.labels)])
    inputs = kept_or(stored_inputs(database, own), database.parent)
    delivery = Delivery(own, analysis_options(inputs.options))
    note_faults(attempt, Explanation(delivery.health))
    parts = [as_text(delivery.health, brief=True)]
    if criteria := inputs.options.criteria:
        try:
            parts.append(as_summary(judge_named(criteria, inputs.files, delivery)))
        except InputError as error:
            parts.append(f"The acceptance criteria could not be applied: {error}.")
    return "\n" + "\n\n".join(parts)


def _report(database: Path) -> list[Path]:
    try:  # A host that only measures may lack the report's libraries.
        from shakedown.bundle.opening import without_exposed_values
        from shakedown.report.render import write_report
    except ModuleNotFoundError as error:
        raise missing_module("the report", error) from error

    outdir = database.parent
    # Read under the lock, or the slower of two runs in this folder could write an older view.
    with (
        locked(outdir / "pipeline_info" / "report.lock"),
        between_launches(RENDERING_PATIENCE_SECONDS),
        without_exposed_values(database) as shown,
    ):
        dataset = load_dataset(shown).latest()
        inputs = kept_or(stored_inputs(shown, dataset), outdir)
        return write_report(shown, dataset, inputs, inputs.options.formats, outdir)
