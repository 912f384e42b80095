"""Victims for any pods at all, found by counting again without them: take until they fit, then give back."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from berth_estimator.cluster.pods import PodRecord
from berth_estimator.preemption.worst_case import Taken

Pods = Mapping[str, PodRecord]


def by_counting(victims: Sequence[Pods], count_without: Callable[[Pods], int], total: int) -> Taken:
    """`total` copies must fit without them all. They are in order of preference."""
    taken = {place: len(pods) for place, pods in enumerate(victims)}

    def is_enough(trial: Taken) -> bool:
        gone = {key: pod for place, n in trial.items() for key, pod in _sure_to_go(victims[place], n).items()}
        return count_without(gone) >= total

    for place in reversed(range(len(victims))):
        low, high, probe = 0, taken[place], 0  # most can be spared altogether
        while low < high:
            if is_enough(taken | {place: probe}):
                high = probe
            else:
                low = probe + 1
            probe = (low + high) // 2
        taken[place] = high
    return {place: count for place, count in taken.items() if count}


def _sure_to_go(pods: Pods, count: int) -> Pods:
    """Whichever pods the member keeps, it can keep no more on a node than it keeps in all."""
    if not count:
        return {}
    on_node, gone = Counter[str](), {}
    for key, pod in pods.items():
        on_node[pod.node] += 1
        if on_node[pod.node] > len(pods) - count:
            gone[key] = pod
    return gone
