"""The totals that the files' FederatedResourceQuotas allow, which Karmada's webhook holds bindings to."""

from collections.abc import Iterable
from contextlib import suppress

from berth_cli.inputs.others import FederatedQuota
from berth_kube.quantity import Resources, add, show
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.workloads.requirements import declared


class FederatedQuotas:
    def __init__(self, quotas: list[FederatedQuota], bindings: Iterable[Binding]) -> None:
        self._quotas = quotas
        self._used: dict[str, Resources] = {each.manifest.namespace: {} for each in quotas}
        for binding in bindings:
            if binding.namespace in self._used:
                add(self._used[binding.namespace], _usage(binding, binding.targets))

    def charge(self, before: Binding | None, binding: Binding, targets: tuple[Target, ...]) -> str:
        """Or else says which quota it would take past its total, and charges nothing."""
        if (used := self._used.get(binding.namespace)) is None:
            return ""
        rise = add(_usage(binding, targets), _usage(before, before.targets) if before else {}, -1)
        for quota in (each for each in self._quotas if each.manifest.namespace == binding.namespace):
            for name, most in quota.overall.items():
                if rise.get(name, 0) > 0 and (total := used.get(name, 0) + rise[name]) > most:
                    allows = f"FederatedResourceQuota {quota.manifest.name} allows {show(name, most)}"
                    return f"its namespace would use {show(name, total)} {name}, and {allows}"
        add(used, rise)
        return ""


def _usage(binding: Binding, targets: tuple[Target, ...]) -> Resources:
    usage: Resources = {}
    with suppress(ValueError):  # deciding reports what cannot be read
        add(usage, declared(binding).total, sum(binding.units(targets).values()))
    usage.pop("pods", None)
    return usage
