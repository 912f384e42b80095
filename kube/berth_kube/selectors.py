"""Label selectors, node selectors, taints and tolerations, under Kubernetes' rules."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from berth_kube.model import Labels, Model

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}")
_VALUE = re.compile(rf"(?:{_NAME})?")
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")

#: Stands among a node's labels for its name. No real label can have this key.
NODE_NAME = "(name)"


class Requirement(Model, frozen=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and _INTEGER.fullmatch(value):
                bound = int(self.values[0])
                return int(value) > bound if self.operator == "Gt" else int(value) < bound
        return False


#: All of its requirements must hold, so the empty selector matches everything.
Selector = tuple[Requirement, ...]
NOTHING: Selector = (Requirement("", "In"),)


def matches(selector: Selector, labels: Mapping[str, str]) -> bool:
    for requirement in selector:  # noqa: SIM110 - twice as fast as all() on this hot path
        if not requirement.accepts(labels.get(requirement.key)):
            return False
    return True


def equalities(labels: Labels) -> Selector:
    return tuple([Requirement(key, "In", (value,)) for key, value in labels.items()])


def is_label_key(text: str) -> bool:
    return bool(_KEY.fullmatch(text))


@lru_cache(maxsize=4096)
def _is_valid(requirement: Requirement) -> bool:
    values = requirement.values
    if not is_label_key(requirement.key) or not all(map(_VALUE.fullmatch, values)):
        return False
    match requirement.operator:
        case "In" | "NotIn":
            return bool(values)
        case "Exists" | "DoesNotExist":
            return not values
        case "Gt" | "Lt":
            return len(values) == 1 and bool(_INTEGER.fullmatch(values[0]))
    return False


def checked(selector: Selector) -> Selector:
    """An invalid selector matches nothing."""
    return selector if all(map(_is_valid, selector)) else NOTHING


class LabelSelector(Model, frozen=True):
    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()

    def compile(self) -> Selector:
        if any(each.operator in ("Gt", "Lt") for each in self.match_expressions):
            return NOTHING
        return checked(equalities(self.match_labels) + self.match_expressions)


class NodeSelectorTerm(Model, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def compile(self) -> Selector:
        names = []
        for field in self.match_fields:
            if (
                field.key != "metadata.name"
                or field.operator not in ("In", "NotIn")
                or len(field.values) != 1
            ):
                return NOTHING
            names.append(Requirement(NODE_NAME, field.operator, field.values))
        return checked(self.match_expressions) + tuple(names) or NOTHING


class NodeSelector(Model, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class Taint(Model, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class Toleration(Model, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value))
        )


def untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> Taint | None:
    """The first taint that keeps new work out."""
    for taint in taints:
        if taint.effect in ("NoSchedule", "NoExecute") and not any(t.tolerates(taint) for t in tolerations):
            return taint
    return None
