"""The machine that a command gives a verdict on, read in the same way for each of them."""

import argparse

from shakedown.acceptance.delivery import Delivery
from shakedown.bundle.opening import database_of
from shakedown.cli.database_options import chosen_runs, chosen_systems
from shakedown.report.inputs import analysis_options, kept_or, stored_inputs
from shakedown.store.read import load_dataset


def chosen_delivery(arguments: argparse.Namespace) -> Delivery:
    with database_of(arguments.db) as database:
        runs = chosen_runs(load_dataset(database), arguments.run)
        dataset = chosen_systems(runs, arguments.system)
        options = kept_or(stored_inputs(database, dataset), database.parent).options
    return Delivery(dataset, analysis_options(options))
