"""What the names of files and folders say: by the user's pattern, or by looking like nodes."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from shakedown.core.errors import InputError
from shakedown.model import COUNTS

_PATTERN_PARTS = re.compile(r"\{([^{}]*)\}|\*\*/?|\*+|.", re.S)
_MOST_WILDCARDS = 12
_WORDS = re.compile(r"[A-Za-z0-9]+")
_MOST_WORDS = 5  # in a node's name
_DIGITS_AS_ZEROS = str.maketrans("123456789", "0" * 9)
_SURELY_A_NODE = re.compile(
    r"(?i)(?<![a-z0-9])(?:(?:[a-z]*(?:node|host|server)|nid|cn|srv|compute|worker)-?\d+(?:-0\d+)?"
    r"|(?:n|c|g|gpu|cpu|dgx|hgx)-?0\d+|(?:10\.\d+|172\.\d+|192\.168)\.\d+\.\d+)(?![a-z0-9])"
)
_PERHAPS_A_NODE = re.compile(r"(?i)[a-z][a-z0-9-]*\d[a-z]?")
_PAIR = re.compile(
    r"(?i)(?<![a-z0-9])(([a-z][a-z-]{0,30})\d+(?:-?[a-z]?\d+){0,3}?)"
    r"(?:[-_.,+/ ]+(?:(?:to|vs|and)[-_. ]+)?)(\2\d+(?:-?[a-z]?\d+){0,3})(?![a-z0-9])"
)
_ABOUT_A_RUN = re.compile(
    r"(?i)(?:runs?|rep|repeat|iter|iteration|try|trial|attempt|launch|pass|round|sample|test|job"
    r"|day|week|month|nightly|build|rev"
    r"|slurm|logs?|out|output|results?|bench|benchmark|pair|[roe](?=\d+$))?"
    r"[-_ ]?\d[\d_.:T-]*"
)
_RUN_STAMP = re.compile(
    r"(?i)(?<![a-z])(?:(?:re-?)?(?:runs?|try)|rep|repeat|iter|iteration|trial|attempt|launch|pass"
    r"|round|day|week|month|nightly|old(?:er)?|new(?:er)?|before|after|first|second"
    r"|earl(?:y|ier)|late[rs]?t?|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?![a-z])[-_ ]?\d*"
    r"|(?<!\d)20\d\d[-_.]?[01]\d(?:[-_.]?[0-3]\d)?(?:[-_.:T]\d\d+)*(?!\d)"
)
_JOB_STAMP = re.compile(r"(?i)(?<![a-z])(?:job|slurm)(?![a-z])[-_ ]?\d*|\d{4,}(?:[-_.:T]\d\d+)*")
_LAST_STAMP = re.compile(r"(?<=\d)-(?:20\d\d-\d\d-\d\d|\d{5,})[-\d]*\Z")
_DEVICE = re.compile(r"(?i)(?:gpu|dev(?:ice)?|numa|socket|mlx\d|nic|nvme)[-_]?\d+")
_INDEX = re.compile(r"(?<= [-_.])\d\d?\Z")  # after a node's name, as in n01_3
_PART_OF_A_SYSTEM = re.compile(
    r"(?i)(?:rack|row|pod|su|leaf|switch|chassis)[-_ ]?(?:[a-z]?\d+|[a-z])"
)
_ABOUT_A_SET_UP = re.compile(
    r"(?i)(?:v|ver|version|np|ppn|t|omp|config|cfg|case|step|batch|size|seed|bios|ddr|gen|fp|cuda"
    r"|gcc|rack|row|pod|su|leaf|switch|\w*mpi\w*?)-?\d+|(?:[abhlpv]|g[bh]|mi)[1-9]\d{0,2}0[a-z]?"
)


class PathPattern:
    """A pattern such as `{system}/{dataset}_{nodes}/*`."""

    def __init__(self, text: str) -> None:
        self._names: list[str] = []
        text = text.strip().removeprefix("./").lstrip("/")
        text += "*" if text.endswith("/") else ""
        if text.count("{") + text.count("*") > _MOST_WILDCARDS:
            raise InputError(f"--path: it has more than {_MOST_WILDCARDS} names and stars")
        regex = "".join(map(self._regex, _PATTERN_PARTS.finditer(text)))
        if not self._names:
            raise InputError(f"--path: '{text}' takes nothing from names; write {{system}}/*, say")
        if ("src" in self._names) != ("dst" in self._names):
            raise InputError("--path: {src} and {dst} name the two ends of a link; give both")
        ending = r"(?:\.[A-Za-z]\w*)?"
        self._from_root = re.compile(f"{regex}(?:{ending}|/.*)", re.S)
        self._from_end = re.compile(f"{regex}{ending}", re.S)

    def has(self, name: str) -> bool:
        return name in self._names

    def match(self, names: Sequence[str], root: int) -> dict[str, str] | None:
        """Its values for a path: from the named folder down, or else from the file up."""
        found = self._from_root.fullmatch("/".join(names[root + 1 :]))
        # Nearest the named folder first, or `**` would reach up to the folders that all share.
        for start in (*range(root, -1, -1), *range(root + 1, len(names))):
            found = found or self._from_end.fullmatch("/".join(names[start:]))
        return found.groupdict() if found else None

    def _regex(self, part: re.Match[str]) -> str:
        if part[1] is None:
            if part[0] in "{}":
                raise InputError(f"--path: a '{part[0]}' lacks its partner")
            wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
            return wildcards.get(part[0], re.escape(part[0]))
        name = part[1].strip().lower()
        name = "host" if name == "node" else name
        if not (name.isidentifier() and name.isascii()):
            raise InputError(f"--path: '{part[0]}' is not a name, such as {{nodes}}")
        if name in self._names:
            return f"(?P={name})"
        self._names.append(name)
        if name in (*COUNTS, "repeat"):  # also in n4 and 4nodes
            return rf"[A-Za-z]*?(?P<{name}>\d+)(?!\d)[A-Za-z]*?"
        return f"(?P<{name}>[^/]+?)"


class NodeNames:
    """Finds nodes in paths, by the shapes of the names that it has been taught: n01 teaches n17."""

    def __init__(self) -> None:
        self._shapes: set[str] = set()

    def learn(self, names: Iterable[str]) -> None:
        self._shapes.update(
            name.translate(_DIGITS_AS_ZEROS) for name in names if not name.isdigit()
        )

    def find(self, parts: Iterable[str]) -> list[str]:
        """The distinct nodes, in the order in which the parts of a path name them."""
        found = (name for part in parts for name in self._within(part)) if self._shapes else ()
        return list(dict.fromkeys(found))

    def _within(self, part: str) -> Iterator[str]:
        shape = part.translate(_DIGITS_AS_ZEROS)
        if shape in self._shapes:
            yield part
            return
        words, done = [word.span() for word in _WORDS.finditer(part)], 0
        for position, (start, _) in enumerate(words):
            for _, end in reversed(words[position : position + _MOST_WORDS]):
                # A node may be called `gpu`, but such a word in a longer name is no node.
                is_telling = "0" in shape[start:end] and shape[start].isalpha()
                if start >= done and is_telling and shape[start:end] in self._shapes:
                    done = end
                    yield part[start:end]


def sure_nodes(parts: Iterable[str]) -> list[str]:
    """Names such as node7 and n07, which are not counts or sizes."""
    return _SURELY_A_NODE.findall("/".join(parts))


def wrap_sure_nodes(names: Collection[str]) -> bool:
    """Whether they are alike but for a sure node and a date or job, as in stream-n07-4711."""
    unnamed = (_SURELY_A_NODE.sub("*", name) for name in names)
    rests = {_JOB_STAMP.sub("#", _RUN_STAMP.sub("#", name)) for name in unnamed}
    return len(rests) == 1 and {"*", "#"} <= set(min(rests))


def paired_nodes(parts: Iterable[str]) -> list[str]:
    """Two like names in a row, such as kestrel1_kestrel2."""
    found = _PAIR.search("/".join(parts))
    if not found:
        return []
    second = "-".join(found[3].split("-")[: found[1].count("-") + 1])  # without a job's number
    return [name for name in (found[1], second) if may_be_node(name)]


def without_stamp(name: str) -> str:
    """A name without the date or job's number after it, as in kestrel7-20240105-1200."""
    return _LAST_STAMP.sub("", name)


def may_be_node(name: str) -> bool:
    stamp = _RUN_STAMP.search(name)
    numbers_runs = stamp and re.fullmatch(r"\D+-", name[: stamp.start()] + name[stamp.end() :])
    is_other = is_about_run(name) or numbers_runs or _ABOUT_A_SET_UP.fullmatch(name)
    return bool(_PERHAPS_A_NODE.fullmatch(name)) and not is_other


def may_be_system(name: str) -> bool:
    return not (is_about_run(name) or _PART_OF_A_SYSTEM.fullmatch(name))


def is_about_run(name: str) -> bool:
    """Whether it is a date, or a run's or a job's number."""
    return bool(_ABOUT_A_RUN.fullmatch(name))


def telling_words(path: str, hosts: Sequence[str]) -> frozenset[str]:
    """A path's words that may tell one node from another or, on known `hosts`, one device.

    A job's number is one, since each job may have had another node.
    """
    path = _RUN_STAMP.sub(" ", re.sub(r"\.[A-Za-z]+\Z", "", path))
    if not hosts:
        return frozenset(_WORDS.findall(path))
    for host in hosts:
        path = path.replace(host, " ")
    return frozenset([*_DEVICE.findall(path), *_INDEX.findall(_JOB_STAMP.sub(" ", path))])
