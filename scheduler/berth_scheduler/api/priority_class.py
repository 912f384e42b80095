"""The control plane's PriorityClasses."""

from berth_kube.model import Object


class PriorityClassObject(Object, frozen=True):
    value: int = 0
    preemption_policy: str = ""


def may_preempt(found: PriorityClassObject) -> bool:
    return found.preemption_policy != "Never"
