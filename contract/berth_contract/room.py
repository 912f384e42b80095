"""An estimator's answer, and the tags that say which other pods could change it."""

from typing import NamedTuple

import msgspec

from berth_contract.demand import Demand
from berth_kube.quantity import Resources

#: Every pod bears this tag.
ANY_POD = "*"


class Offer(NamedTuple):
    """So many more are sure to fit if these victims lose so many replicas, whichever pods those are."""

    room: int
    #: Each victim is given by its place in the question.
    taken: tuple[tuple[int, int], ...]


class Room(msgspec.Struct, frozen=True, gc=False):
    """How many more of a demand a cluster can take."""

    free: int
    #: What keeps `free` from being higher, in a few words.
    limit: str = ""
    #: How many more would fit on nodes that an autoscaler could add.
    elastic: int = 0
    #: Tags of the pods that these interact with, in either direction, other than by taking nodes' resources.
    #: Each filter gives its own: those of `tags_of`, or any other word that rival pods would give too.
    minds: frozenset[str] = frozenset()
    #: What the whole demand takes once admitted. Empty if that is what it states.
    requests: Resources = {}
    #: What might keep the pods from running, and was not counted.
    not_judged: tuple[str, ...] = ()
    #: How many of the question's `placed` could not run here under this demand. If any, `free` is 0.
    unfit: int = 0
    offers: tuple[Offer, ...] = ()


def namespace_tag(namespace: str) -> str:
    return f"namespace:{namespace}"


def label_tag(key: str, value: str) -> str:
    return f"label:{key}={value}"


def tags_of(demand: Demand) -> frozenset[str]:
    """What its pods bear, whether or not they mind any other."""
    labels = [label_tag(*label) for shape, _ in demand.shapes for label in (shape.labels or {}).items()]
    return frozenset([ANY_POD, namespace_tag(demand.namespace), *labels])
