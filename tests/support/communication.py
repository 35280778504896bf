"""Assessing made-up rows of scaling and communication."""

from dataclasses import asdict

from analysis.synthetic import info, result
from shakedown.config.variants import built_in_variants
from shakedown.model import PROFILE, Metric
from shakedown.model.dataset import Dataset
from shakedown.store.annotation import annotated
from support.documents import assessed


def assessment(rows, machines=(), variants=None, **options):
    defined = built_in_variants() | (variants or {})
    study = {"variants": {name: asdict(one) for name, one in defined.items()}}
    runs = {row.run: info(row.system, id=row.run, study=study) for row in rows}
    nodes = {"a": list(machines)} if machines else {}
    return assessed(Dataset(runs, annotated(rows, runs), nodes), **options)


def profiled(row, share, sizes=None):
    """The rows of a profile of that case: its per cent in MPI, and its messages by size."""
    params = row.params | {"of": row.benchmark, "call": "MPI_Isend"}
    rows = [result(share, params, Metric("%", "lower"), benchmark=PROFILE, name="time_share")]
    for limit, count in (sizes or {}).items():
        own = params | {"message_bytes": limit}
        rows.append(result(count, own, Metric("count"), benchmark=PROFILE, name="messages"))
    return rows


def said(argument):
    parts = argument.claim, argument.evidence, argument.cause, argument.action, argument.summary
    return " ".join(filter(None, parts))
