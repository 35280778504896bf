"""Finds the names that would tell where, and by whom, results were measured."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from shakedown.bundle.columns import changed_cell, kind_of_column
from shakedown.bundle.credentials import CREDENTIALS, suggests_secret
from shakedown.core.hostlists import expanded
from shakedown.measure.withholding import is_marker

_HOST = r"[A-Za-z](?:[\w.-]{0,251}\w)?"
_NUMBERED = rf"(?=[\w.-]{{1,60}}\d){_HOST}"  # where an ordinary word might stand too
_LABEL = r"[a-z][a-z\d-]{0,62}(?<!www)"
_TOP = (
    r"(?:com|org|net|edu|gov|mil|local|internal|lan|cluster|uk|de|ch|fr|fi|jp|cn|au|ca|nl|se|it|es)"
)
_USER = r"[A-Za-z_](?:[\w.-]{0,62}\w)?"
_IS = r"""["']?[ \t]*[:=][ \t]*["']?"""
_SET_TO = r"""["']?[ \t]*(?:=|:(?= ))[ \t]*["']?"""
_HOST_LIST = r"[A-Za-z](?:[\w.,-]|\[[\d,-]+\]){0,4000}(?<=[\w\]])"
_PREFIX = r"\b(?:[A-Z][A-Z0-9]*_){1,6}"  # of a scheduler's or a library's variable
# Where programs print such names. Each pattern's group is the name.
PLACES = [
    (kind, re.compile(pattern, re.MULTILINE))
    for kind, pattern in [
        (
            "host",
            rf"(?i)(?<![a-z] )\b(?:(?:local )?host|(?:host|node|machine)[ _]?name){_IS}({_HOST})",
        ),
        ("host", rf"(?i)\b(?:running on|executing on|on) (?:host|node):? +({_NUMBERED})"),
        ("host", rf"(?i)\b(?:server|client|node|hosts){_IS}({_NUMBERED})"),
        ("host", rf"(?<![\w./-])(?!lib)({_LABEL}(?:\.[a-z][a-z\d-]*)+\.{_TOP})(?![\w.-]*\w)"),
        (
            "host",
            rf"(?:^srun: error: |\bSTEP [\d.]+ ON |\bJOB \d+ ON |cpu-bind=\w+ - )({_NUMBERED})",
        ),
        ("host", rf"(?:\(\d+->|\bRank: \d+ : |CUDA device \d+ on )({_NUMBERED})"),  # NVIDIA's, NAMD
        ("host", rf"\bhost ({_NUMBERED})"),
        ("host", rf"(?i)_proxy=\w+://({_HOST})(?::\d+)?/?(?:\s|$)"),
        ("host", rf'"HostName" value="({_HOST})"'),  # hwloc
        ("host", rf"\bPid +\d+ on +({_HOST}) device"),  # nccl-tests
        ("host", rf"^({_HOST}):\d+:\d+ \[\d+\] "),  # NCCL
        ("host", rf"\[({_HOST}):\d+(?: *:\d+)*\]"),  # Open MPI and UCX
        ("host", rf"^\(({_HOST}) \d+\)$"),  # OpenFOAM
        ("host", rf'^"({_HOST})\.\d+"$'),
        ("host", rf"^Info: Built .* by \S+ on ({_HOST})"),  # NAMD
        ("user", rf"^Info: Built .* by ({_USER}) on "),
        ("host", rf"^Info: 1 NAMD +\S+ +\S+ +\d+ +({_HOST})"),
        ("user", rf"^Info: 1 NAMD +\S+ +\S+ +\d+ +\S+ +({_USER})"),
        ("host", rf"(?<=\w)@({_HOST})"),
        ("user", rf"(?<![\w.-])({_USER})@[A-Za-z]"),
        ("user", rf"(?i)\b(?:user(?:[ _]?name)?|logname){_IS}({_USER})"),
        ("user", rf"(?i)/(?:home\w*|users?)/({_USER})"),
        # A job script's `env`, `scontrol show job`, `uname -a` and `id`.
        (
            "host",
            rf"{_PREFIX}(?:HOST|HOSTNAME|NODENAME|NODE_?LIST|(?<=MASTER_)ADDR|(?<=TOPOLOGY_)ADDR)"
            rf"(?:_HET_GROUP_\d+)?{_SET_TO}({_HOST_LIST})",
        ),
        ("hosts", r"""\b(?:LSB_(?:MCPU_)?HOSTS)=["']?([A-Za-z][\w. -]*\w)"""),
        ("host", rf"\b(?:(?:Req|Exc|Sched)?NodeList|BatchHost|AllocNode:Sid)=({_HOST_LIST})"),
        ("host", rf"\b(?:Linux|Darwin|FreeBSD) ({_HOST}) \d+\.\d+[.-]\S+ (?:#\d|Darwin|FreeBSD)"),
        ("host", rf"^(?:\S+: )?Linux ({_NUMBERED}) \d+\.\d+\.\d+"),
        ("user", rf"{_PREFIX}(?:USER|USERNAME|LOGNAME|OWNER){_SET_TO}({_USER})"),
        ("user", rf"\be?uid=\d+\(({_USER})[@)]"),
        ("user", rf"\bUserId=({_USER})\("),
        ("group", r"(?:\be?gid=|\bgroups=|(?<=\)),)\d+\(([A-Za-z_][\w .@-]{0,62})\)(?=[,\s]|$)"),
        ("group", rf"(?:\bGroupId=|{_PREFIX}GROUP{_SET_TO})({_USER})"),
        ("cluster", rf"(?:{_PREFIX}CLUSTER(?:_NAME)?|\bClusterName){_SET_TO}({_USER})"),
        ("account", rf"(?:{_PREFIX}(?:RESERVATION|PROJECT_NAME)|\bReservation)=\"?({_USER})"),
        ("queue", rf"(?:{_PREFIX}(?:PARTITION|QOS|QUEUE)|(?i:\bpartition|\bqos))=[\"']?({_USER})"),
        *(("secret", pattern) for pattern in CREDENTIALS),
        ("account", rf"(?i)(?<![a-z])(?:account|wckey){_IS}(\w[\w.-]*\w)"),
        (
            "serial",
            r"(?i)(?<!</)(?:serial(?:[ _-]?(?:num(?:ber)?|no\.?))?|(?:asset|service) ?tag"
            r"|guid|\bpdi)"
            rf"""(?:{_IS}|>|" value=")[ \t]*([\w./:-]*[1-9][\w./:-]*)""",
        ),
        ("serial", r'"\d\d?" ?: ?"(\d{13})"'),  # DCGM's, by GPU
    ]
]
# The keys of our own files whose values are such names.
KEYS = {
    **dict.fromkeys(["host", "hosts", "nodes", "excluded", "switches"], "host"),
    **dict.fromkeys(["account", "reservation"], "account"),
    **dict.fromkeys(["partition", "qos"], "queue"),
    **dict.fromkeys(["fingerprint", "definition"], "digest"),  # a guess could be tested on them
    "user": "user",
    "serial": "serial",
}
_PATH_KEYS = {"path", "image", "prefix", "folder", "file", "program", "binds", "library_folders"}
_PATH_KEYS |= {"outdir", "site", "study", "benchmarks", "libraries"}
_PATTERN_OR_PROSE = re.compile(r"[\\^$(\n]|: ")
_FILE_ENDINGS = re.compile(r"\.(log|out|err|txt|csv|json|xml|xlsx|sh|ya?ml|gz|[oe]?\d+)$")
NODE_RANGE = re.compile(r"(?<![\w-])([A-Za-z][\w-]{0,60})\[(\d[\d,-]*)\]")


@dataclass
class Identities:
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by kind
    paths: set[str] = field(default_factory=set)  # those whose end no pattern could tell
    _searched: set[str] = field(default_factory=set)

    def add(self, kind: str, name: str) -> None:
        if kind == "hosts":  # LSF's, each perhaps with its count of cores
            kind, name = "host", ",".join(word for word in name.split() if not word.isdigit())
        if kind == "host" and NODE_RANGE.search(name):
            self.names[kind].update(
                host for found in NODE_RANGE.finditer(name) for host in in_range(found)
            )
            name = NODE_RANGE.sub("", name)
        for each in name.split(",") if kind == "host" else [name]:
            if each and each != "localhost":
                self.names[kind].add(each)

    def find_in_text(self, text: str) -> None:
        for kind, place in PLACES:
            for name in place.findall(text):
                self.add(kind, name)

    def add_cell(self, kind: str, cell: str) -> str:
        self.add(kind, cell)
        return cell

    def find_in_settings(self, settings: Mapping[str, object]) -> None:
        """Find names in labels or a table's parameters, whose keys are those of columns."""
        for name, value in settings.items():
            changed_cell(kind_of_column(name), str(value), self.add_cell)

    def find_in_data(self, data: object, key: str = "") -> None:
        """Find names in one of our own JSON files."""
        if isinstance(data, dict):
            for name, value in data.items():
                if (
                    key == "env"
                    and suggests_secret(name)
                    and len(value) > 3
                    and not is_marker(value)
                ):
                    self.add("secret", value)
                if key == "cluster" and name == "name" and value and data["kind"] == "slurm":
                    self.add("cluster", value)
                if key not in ("params", "resolved", "arguments", "shared_params", "labels"):
                    self.find_in_data(value, "fingerprint" if key == "fingerprints" else name)
        elif isinstance(data, list):
            for item in data:
                self.find_in_data(item, key)
        elif isinstance(data, str) and not is_marker(data):
            if key in KEYS:
                self.add(KEYS[key], data)
            elif data.startswith("/") and (key in _PATH_KEYS or not _PATTERN_OR_PROSE.search(data)):
                self.paths.update(part for part in data.split(":") if part.startswith("/"))
            if data not in self._searched:  # every record repeats the same libraries
                self._searched.add(data)
                self.find_in_text(data)

    def find_beside_hosts(self, texts: Iterable[str]) -> None:
        """Find the known hosts' domains, and the other hosts of a range that has one of them."""
        hosts = {host.partition(".")[0] for host in self.names["host"]}
        dotted = re.compile(r"(?<![\w.-])([\w-]+)\.([a-z][a-z\d-]*(?:\.[a-z][a-z\d-]*)+)(?![\w-])")
        for text in texts:
            for host, domain in dotted.findall(text):
                if host in hosts and not _FILE_ENDINGS.search(domain):
                    self.names["host"].add(f"{host}.{domain}")
            for listed in map(in_range, NODE_RANGE.finditer(text)):
                self.names["host"].update(() if hosts.isdisjoint(listed) else listed)


def in_range(found: re.Match[str]) -> list[str]:
    """The hosts of Slurm's gpu[01-03,07]."""
    try:
        return expanded(found[0])
    except ValueError:
        return []
