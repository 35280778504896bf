"""From symptoms to faults: each once, on the smallest component that explains it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from shakedown.analysis.components import OF_THE_FABRIC, Component
from shakedown.analysis.dimensions import grouped, in_order
from shakedown.model import Scalar
from shakedown.topics.symptoms import Symptom

_MOST_SEPARATE_PATHS = 3
# The other kinds of part whose fault slows a test of each kind, on a node that the test used.
_DEPENDS_ON = {
    "gpu-links": {"gpu"},
    "network": {"port", "node"},
    "cpu": {"memory", "node"},
    "memory": {"cpu", "node"},
    "node": {"gpu", "gpu-links", "port", "cpu", "memory"},
}


@dataclass
class Fault:
    component: Component
    symptoms: list[Symptom] = field(default_factory=list)  # its own
    effects: list[Symptom] = field(default_factory=list)  # of wider components, which it explains
    of_all: int = 0  # the number of the node's GPUs, if each of them or of their links showed it

    @property
    def evidence(self) -> list[Symptom]:
        """The most telling first."""
        own = sorted(self.symptoms, key=lambda one: (not one.is_cause, one.urgency))
        return [*own, *self.effects]

    @property
    def has_cause(self) -> bool:
        return any(symptom.is_cause for symptom in self.symptoms)

    @property
    def spoils_others(self) -> bool:
        is_storage = self.component.kind == "storage"
        return not is_storage and any(symptom.spoils_others for symptom in self.symptoms)


Faults = dict[Component, Fault]


def faults_of(
    shown: Iterable[tuple[Component, Symptom]], gpus: Mapping[Component, set[Scalar]]
) -> list[Fault]:
    """The faults in order. `gpus` are each node's, since a fault of them all is the node's."""
    faults: Faults = {}
    for component, symptom in shown:
        _fault(faults, component).symptoms.append(symptom)
    _fold_gpus(faults, gpus)
    _fold_ports(faults)
    _assign_effects(faults)
    paths = (one for one in faults if one.kind == "network" and len(one.hosts) > 1)
    for system, own in grouped(paths, lambda one: one.system).items():
        for hosts, parts in _shared_paths(own):
            _merge(faults, parts, Component(system, hosts, "network"))
    return [faults[one] for one in sorted(faults, key=_place)]


def _place(one: Component) -> tuple[object, ...]:
    return one.system, [*map(in_order, one.hosts)], one.kind, [*map(in_order, one.ids)]


def _fault(faults: Faults, component: Component) -> Fault:
    return faults.setdefault(component, Fault(component))


def _merge(faults: Faults, parts: Iterable[Component], whole: Component) -> None:
    for fault in [faults.pop(part) for part in parts]:
        _fault(faults, whole).symptoms += fault.symptoms
        faults[whole].effects += fault.effects


def _fold_gpus(faults: Faults, gpus: Mapping[Component, set[Scalar]]) -> None:
    """Gives a symptom of every GPU to the node, and one of all a GPU's links to that GPU."""
    named = (one for one in faults if one.kind in ("gpu", "gpu-links") and one.ids)
    for whole, parts in grouped(named, lambda one: replace(one, ids=())).items():
        present = gpus.get(replace(whole, kind="node"), set())
        by_kind, by_test = defaultdict(set), defaultdict(set)
        for part in parts:
            for symptom in faults[part].symptoms:
                by_kind[symptom.kind].add(part)
                by_test[symptom.kind, symptom.benchmark].add(part)
        if shared := {kind for kind, own in by_kind.items() if _are_all(own, present)}:
            _fault(faults, whole).of_all = len(present)
            for fault in map(faults.pop, parts):
                # One GPU's own cause is a second fault, and takes what only that GPU lags in.
                has_own = any(one.is_cause and one.kind not in shared for one in fault.symptoms)
                for symptom in fault.symptoms:
                    is_alone = len(by_test[symptom.kind, symptom.benchmark]) == 1
                    is_own = has_own and (
                        is_alone or (symptom.is_cause and symptom.kind not in shared)
                    )
                    _fault(faults, fault.component if is_own else whole).symptoms.append(symptom)
        elif whole.kind == "gpu-links" and len(parts) > 1:
            common = set.intersection(*(set(one.ids) for one in parts))
            if len(common) == 1:
                _merge(faults, parts, replace(whole, ids=tuple(common)))
            elif len(parts) > _MOST_SEPARATE_PATHS and all(len(one.ids) > 1 for one in parts):
                ids = sorted({index for one in parts for index in one.ids}, key=in_order)
                _merge(faults, parts, replace(whole, ids=tuple(ids)))


def _fold_ports(faults: Faults) -> None:
    """Many ports of a node that show the same thing are one fault, and hardly as many cables."""

    def alike(port: Component) -> tuple[Component, frozenset[str]]:
        return replace(port, ids=()), frozenset(one.kind for one in faults[port].symptoms)

    ports = (one for one in faults if one.kind == "port" and one.ids)
    for (whole, _), parts in grouped(ports, alike).items():
        if len(parts) > _MOST_SEPARATE_PATHS:
            names = sorted({name for one in parts for name in one.ids}, key=in_order)
            _merge(faults, parts, replace(whole, ids=tuple(names)))


def _are_all(parts: set[Component], present: set[Scalar]) -> bool:
    """Whether these are all of several GPUs, or most of their pairs without a GPU in common."""
    singles = {one.ids[0] for one in parts if len(one.ids) == 1}
    pairs = sum(len(one.ids) == 2 and one.kind == "gpu-links" for one in parts)
    count = len(present)
    return count > 1 and (singles >= present or pairs > max(count - 1, count * (count - 1) / 4))


def _assign_effects(faults: Faults) -> None:
    """Gives the symptoms of a component to the faults that explain them, the widest first."""
    on_node = grouped((one for one in faults if len(one.hosts) < 2), lambda c: (c.system, c.hosts))
    fabric = [one for one in faults if one.kind in OF_THE_FABRIC]
    for slow in sorted(faults, key=lambda one: (-len(one.hosts), -(len(one.ids) or 10**6))):
        if slow.kind in OF_THE_FABRIC:  # its nodes' own faults were left out of its evidence
            continue
        nodes = [(slow.system, slow.hosts[at : at + 1]) for at in range(len(slow.hosts) or 1)]
        near: Iterable[Component] = (one for node in nodes for one in on_node.get(node, ()))
        if slow.kind == "network" and not slow.hosts:  # the results name no nodes
            near = (one for one in faults if one.system == slow.system)
        others = (faults[one] for one in near if one != slow and one in faults)
        explaining = [fault for fault in others if _explains(fault, faults[slow])]
        if explaining := explaining + [faults[one] for one in fabric if _carries(one, slow)]:
            explained = faults.pop(slow)
            for fault in explaining:
                fault.effects += explained.symptoms + explained.effects


def _carries(part: Component, slow: Component) -> bool:
    """Whether this part of the fabric is on the way of the slow traffic."""
    own, hosts = set(part.hosts), set(slow.hosts)
    is_on_it = (slow.system, slow.kind) == (part.system, "network") and bool(own & hosts)
    return is_on_it and (part.kind != "uplinks" or len(hosts) > 2 or not hosts <= own)


def _explains(fault: Fault, other: Fault) -> bool:
    part, slow = fault.component, other.component
    is_within = not (part.ids and slow.ids) or set(part.ids) <= set(slow.ids)
    if other.has_cause:  # a second cause is a second fault, unless it is of the same GPU
        is_same = part.ids == slow.ids and (part.kind, slow.kind) == ("gpu", "gpu-links")
        return is_same and (len(part.ids) == 1 or not part.ids) and fault.has_cause
    if part.kind == slow.kind:
        if part.hosts == slow.hosts and not part.ids:
            return fault.has_cause or fault.of_all > 0
        return is_within and not other.of_all
    if other.of_all and part.ids:
        return False
    if part.kind == "node" or (part.kind, slow.kind) == ("memory", "cpu"):
        return fault.has_cause and part.kind in _DEPENDS_ON.get(slow.kind, ())
    # A job on several GPUs waits for any of them, and for their links.
    rows = [row for symptom in other.symptoms for row in symptom.rows[:1]]
    is_job = bool(rows) and all(row.settings.get("gpus", 1) != 1 for row in rows)
    waits = is_job and part.kind in ("gpu", "gpu-links") and len(slow.ids) != 1
    return is_within and (waits or part.kind in _DEPENDS_ON.get(slow.kind, ()))


def _shared_paths(paths: list[Component]) -> Iterator[tuple[tuple[str, ...], list[Component]]]:
    """The nodes to blame, with their paths: one that all share, or the fabric if many differ."""
    narrowest = [one for one in paths if len(one.hosts) == 2] or paths
    common = set.intersection(*(set(one.hosts) for one in narrowest))
    if len(common) == 1 and len(narrowest) > 1:
        yield tuple(common), [one for one in paths if common <= set(one.hosts)]
    elif len(narrowest) > _MOST_SEPARATE_PATHS and not common:
        hosts = {host for one in narrowest for host in one.hosts}
        yield tuple(sorted(hosts, key=in_order)), paths
    else:
        left = sorted(paths, key=lambda one: len(one.hosts))
        while left:
            hosts = set(left[0].hosts)
            yield left[0].hosts, [one for one in left if hosts <= set(one.hosts)]
            left = [one for one in left if not hosts <= set(one.hosts)]
