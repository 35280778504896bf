"""The arguments that made-up rows lead to."""

from analysis.synthetic import info
from shakedown.model.dataset import Dataset
from shakedown.store.annotation import annotated
from support.documents import assessed


def dataset_of(rows, size=None, **machines):
    """`machines` gives each system's one node."""
    runs = {row.run: info(row.system, id=row.run, size=size) for row in rows}
    return Dataset(runs, annotated(rows, runs), {name: [node] for name, node in machines.items()})


def argued(module, rows, size=None, **machines):
    return assessed(dataset_of(rows, size, **machines)).made_by(module)


def bars_of(argument):
    return {(bar.label, bar.series): bar.value for bar in argument.exhibit.draw().bars}
