"""The messages of conditions and events. Each says what was short and where, within a bounded length."""

from collections import Counter
from collections.abc import Iterable, Sequence

from berth_kube.text import inert
from berth_scheduler.api.binding import Target
from berth_scheduler.placement.model import Candidate

MAX_MESSAGE = 1000
MAX_LISTED = 6
MAX_CAUSE = 120


def clipped(text: str, most: int = MAX_MESSAGE) -> str:
    text = inert(text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def listing(items: Sequence[str], most: int = MAX_LISTED) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def no_cluster_fit(tally: Counter[str]) -> str:
    if not tally:
        return "0/0 clusters are available: none has joined"
    causes = sorted(tally.items(), key=lambda each: (-each[1], each[0]))
    return f"0/{tally.total()} clusters are available: " + listing(
        [f"{n} {clipped(why, MAX_CAUSE)}" for why, n in causes]
    )


def shortage(needs: int, candidates: Sequence[Candidate]) -> str:
    return f"needs {needs}, room for {sum(each.reach for each in candidates)}: {rooms(candidates)}"


def rooms(candidates: Iterable[Candidate]) -> str:
    ordered = sorted(candidates, key=lambda each: (-each.reach, each.name))
    return listing(
        [f"{c.name} {c.reach}" + (f" ({clipped(c.limit, MAX_CAUSE)})" if c.limit else "") for c in ordered]
    )


def followed_by(message: str, ending: str) -> str:
    return f"{clipped(message, MAX_MESSAGE - len(ending) - 2)}; {ending}"


def reserved_for(holder: tuple[str, int] | None) -> str:
    """`holder` is a workload's identity and its reserved replicas."""
    text = "it would fit but for room that is reserved for pods on their way"
    if holder is None:
        return f"{text}, in other namespaces"
    _, kind, _, name = holder[0].split("/", 3)
    return f"{text}, most of all for {holder[1]} of {clipped(f'{kind} {name}', MAX_CAUSE)}"


def placement(targets: Sequence[Target]) -> str:
    return listing([f"{target.name}:{target.replicas}" for target in targets], 30) or "no cluster"
