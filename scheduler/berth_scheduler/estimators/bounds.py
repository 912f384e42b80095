"""How much of an estimator's word is taken in. It may run where the scheduler's owner has no say."""

from collections.abc import Mapping, Sequence

from berth_contract.room import ANY_POD, Offer
from berth_kube.text import inert
from berth_proto.client import berth

#: Names in one report. An estimator sends at most 512 of each of the four sorts.
MAX_NEWS = 4096
MAX_TEXT = 300
MAX_REMARKS = 16
MAX_TAGS = 256
MAX_RESOURCES = 256
MAX_OFFERS = 16
MAX_VICTIMS = 1024


def count_news(report: berth.Report) -> int:
    sorts = report.ended_reservations, report.refused_reservations, report.advanced_reservations
    return sum(map(len, sorts)) + len(report.fired_wakeups)


def text(given: str) -> str:
    """It ends up in a binding's status, beside what other clusters say."""
    return inert(given[:MAX_TEXT])[:MAX_TEXT]


def remarks(given: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(text, given[:MAX_REMARKS])) if given else ()


def tags(given: Sequence[str]) -> frozenset[str]:
    """Minding every pod is never wrong, only slower."""
    fits = len(given) <= MAX_TAGS and all(len(each) <= 2 * MAX_TEXT for each in given)
    return frozenset(given if fits else [ANY_POD])


def requests(given: Mapping[str, int]) -> dict[str, int]:
    if len(given) > MAX_RESOURCES or any(len(name) > 2 * MAX_TEXT for name in given):
        raise ConnectionError("an answer names more resources, or longer ones, than a pod can have")
    return dict(given)


def offers(given: Sequence[berth.Offer]) -> tuple[Offer, ...]:
    if not given:
        return ()
    fitting = (each for each in given[:MAX_OFFERS] if len(each.taken) <= MAX_VICTIMS)
    return tuple(Offer(each.room, tuple(sorted(each.taken.items()))) for each in fitting)
