"""The SQL in docs/database.md, taken from the page and run."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from shakedown.core.paths import PROJECT
from support.verdicts import case, database, run

PAGE = (PROJECT / "docs" / "database.md").read_text(encoding="utf-8")
QUERIES = dict(re.findall(r"^### ([^\n]+)\n.*?```sql\n(.*?)```", PAGE, re.M | re.S))


def gpus(*values):
    return [case(one, device="gpu", gpu=at, host="n0") for at, one in enumerate(values)]


def variants(container, bare):
    return [
        case([one], "gemm", "rate", variant=name)
        for name, one in (("container", container), ("bare-metal", bare))
    ]


# The second run of `a` repairs its GPU 0, and finds GPU 2 slow.
RUNS = [
    run(1, *gpus([1000], [3000], [3000]), *variants(90, 100), case("failed", "burn")),
    run(2, *gpus([3000], [3000], [2700]), case([5], "scan", flags=["busy-cores"])),
    run(3, *gpus([2000]), system="b"),
]
EXPECTED = {
    "Each system's latest values": [
        ("a", "n0", 0, 3000, None, None, "GB/s"),
        ("a", "n0", 1, 3000, None, None, "GB/s"),
        ("a", "n0", 2, 2700, None, None, "GB/s"),
        ("b", "n0", 0, 2000, None, None, "GB/s"),
    ],
    "The slowest GPUs of each case": [
        ("a1", "stream", "triad", "n0", 0, 1000, "GB/s", 66.7),
        ("a2", "stream", "triad", "n0", 2, 2700, "GB/s", 10),
    ],
    "Cases with no value, or a flag": [
        ("a1", "burn", "failed", "it was failed", 1),
        ("a2", "scan", "ok", '["busy-cores"]', 1),
    ],
    "What the container costs": [("a1", "gemm", "{}", None, "rate", 90, 100, "GB/s", 10)],
    "One result from run to run": [
        ("a", "n0", "a1", 1000, None),
        ("a", "n0", "a2", 3000, 200),
        ("b", "n0", "b3", 2000, None),
    ],
}


def rows_of(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


def test_every_query_on_the_page_is_tested():
    assert list(QUERIES) == list(EXPECTED)
    assert PAGE.count("```sql") == len(QUERIES)


@pytest.mark.parametrize("title", EXPECTED)
def test_a_query_finds_what_was_planted(tmp_path, title):
    assert rows_of(database(tmp_path / "db", *RUNS), QUERIES[title]) == EXPECTED[title]


def test_the_latest_triad_of_the_real_h100(tmp_path):
    path = shutil.copy(PROJECT / "examples/h100-server/results.sqlite", tmp_path)
    (row,) = rows_of(path, QUERIES["Each system's latest values"])
    assert row[:4] == ("h100", "vm", 0, 3076)
