"""In HTML, the rows behind each figure and table, and the raw logs behind those rows."""

import base64
import csv
import html
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from shakedown.core.charset import decode
from shakedown.core.errors import InputError
from shakedown.document.blocks import Figure, Table
from shakedown.document.results import settings_of
from shakedown.ingest.export_table import as_csv, export_rows, spreadsheet_safe
from shakedown.model.dataset import Dataset, EvidenceRef, Result

LogReader = Callable[[Iterable[str]], dict[str, bytes]]  # checksums, to contents

# A report is for sending, so what it embeds is bounded. The database always has everything.
_MAX_SHOWN_ROWS = 40
_MAX_LOGS_A_ROW = 12
_CSV_ROWS = 12_000
_CSV_BYTES = 3_000_000  # a row of a large job names every node
_LOG_BYTES = 5_000_000
_PAGE_AND_LOG_BYTES = 11_000_000
_CHARACTERS_A_LOG = 100_000


@dataclass(frozen=True)
class Sources:
    dataset: Dataset
    read_logs: LogReader
    descriptions: list[EvidenceRef]  # the files that the machines' facts came from


@dataclass(frozen=True)
class SourceData:
    total: int
    shown: list[tuple[Result, str, list[EvidenceRef]]]  # with its settings and its logs
    csv_rows: int
    csv_base64: str
    logs: list[EvidenceRef]  # of an exhibit that shows machines, not results


@dataclass(frozen=True)
class Log:
    file: EvidenceRef
    text: str


def source_data(exhibits: list[Figure | Table], sources: Sources) -> dict[str, SourceData]:
    """The rows and logs behind each exhibit, by its label."""
    rows = {each.label: list({row.key: row for row in each.rows}.values()) for each in exhibits}
    share = _fair_share([len(some) for some in rows.values()], _CSV_ROWS)
    texts = {each.label: _csv(each, rows[each.label][:share], sources.dataset) for each in exhibits}
    room = _fair_share(list(map(len, texts.values())), _CSV_BYTES)
    found = {}
    for each in exhibits:
        mine = rows[each.label]
        shown = [
            (row, settings_of(row), row.evidence[:_MAX_LOGS_A_ROW])
            for row in mine[:_MAX_SHOWN_ROWS]
        ]
        text, count = texts[each.label], min(len(mine), share)
        while count > 1 and len(text) > room:
            count = max(1, count * room // len(text))
            text = _csv(each, mine[:count], sources.dataset)
        content = base64.b64encode(text.encode("utf-8-sig", "replace")).decode() if text else ""
        logs = [] if mine else sources.descriptions[:_MAX_SHOWN_ROWS]
        found[each.label] = SourceData(len(mine), shown, count, content, logs)
    return found


def embedded_logs(found: Iterable[SourceData], read: LogReader, page_bytes: int) -> dict[str, Log]:
    """The logs that fit beside the page, by checksum. Each exhibit's first row comes first."""
    wanted = []
    for data in found:
        wanted += [(0, at, file) for at, file in enumerate(data.logs)]
        for position, (_, _, files) in enumerate(data.shown):
            wanted += [(launch, position, file) for launch, file in enumerate(files)]
    files_by_digest = {file.sha256: file for *_, file in sorted(wanted, key=lambda log: log[:2])}
    logs, digests = {}, list(files_by_digest)
    room = min(_LOG_BYTES, max(_PAGE_AND_LOG_BYTES - page_bytes, _LOG_BYTES // 10))
    while digests and room > 0:
        batch, digests = digests[:16], digests[16:]
        for digest, content in read(batch).items():
            if room > 0:
                logs[digest] = Log(files_by_digest[digest], _text(content))
                room -= len(html.escape(logs[digest].text)) + 300
    return logs


def _fair_share(sizes: list[int], budget: int) -> int:
    """The largest limit under which all fit: the small stay whole and the large share the rest."""
    for position, size in enumerate(sorted(sizes)):
        left = len(sizes) - position
        if size * left > budget:
            return budget // left
        budget -= size
    return max(sizes, default=0)


def _csv(exhibit: Figure | Table, rows: list[Result], dataset: Dataset) -> str:
    """Results as `shakedown export` writes them; a table of other facts as it stands."""
    if rows:
        return as_csv(export_rows(replace(dataset, results=rows)))
    stream = io.StringIO()
    if isinstance(exhibit, Table):
        lines = (exhibit.header, *exhibit.body)
        csv.writer(stream).writerows(map(spreadsheet_safe, cells) for cells in lines)
    return stream.getvalue()


def _text(content: bytes) -> str:
    try:
        text = decode(content)
    except InputError:
        return f"A binary file of {len(content):,} bytes, which the database holds."
    if len(text) <= _CHARACTERS_A_LOG:
        return text
    half, left_out = _CHARACTERS_A_LOG // 2, len(text) - _CHARACTERS_A_LOG
    gap = f"\n\n[{left_out:,} characters left out here; the database holds them]\n\n"
    return text[:half] + gap + text[-half:]
