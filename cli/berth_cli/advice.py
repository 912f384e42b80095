"""One sentence on what would let a workload fit."""

from collections.abc import Mapping

from berth_cli.judging import IGNORES_ROOM
from berth_cli.needs import Finding
from berth_cli.rehearsal import Measure, Rehearsal
from berth_cli.terminal import counted
from berth_scheduler.api.policy import REQUIRE_ROOM
from berth_scheduler.placement.model import Decision, Reason, Request, Trial

OTHER_SCHEDULER = "It is left to the scheduler that its policy names."
OVER_QUOTA = "To fit, raise that quota, or lower the replicas or their requests."
NO_POLICY = "No policy selects it, so Karmada would send it nowhere: add a PropagationPolicy that does."


def advise(
    request: Request, decision: Decision, findings: Mapping[str, Finding], rehearsal: Rehearsal
) -> str:
    def measure(name: str) -> Measure:
        return rehearsal.measure(request.binding, rehearsal.world.clusters[name])

    short = sum(each.short for each in findings.values())
    if decision.reason is Reason.SUCCESS and short:
        name, worst = max(findings.items(), key=lambda each: each[1].short)
        opt_in = f"set {REQUIRE_ROOM} on it, or " * (worst.because == IGNORES_ROOM)
        remedy = f"{opt_in}in {name} {worst.limit.remedy}"
        return f"{counted(short, 'replica')} would stay Pending, since {worst.because}: {remedy}."
    if decision.reason is Reason.SUCCESS:
        return "It fits."
    if not decision.trials:
        return f"To be placed, it needs this put right: {decision.message}."
    trial = max(
        decision.trials, key=lambda each: (bool(each.candidates), sum(c.reach for c in each.candidates))
    )
    if trial.refusal and trial.refusal.remedy:
        return f"To fit, {trial.refusal.remedy}."
    if not trial.candidates:
        return f"To fit, {_past_a_filter(trial, rehearsal) or 'join a cluster'}."

    options = []
    cramped = [each for each in trial.candidates if each.name in trial.wants and not each.unknown]
    if cramped:
        best = max(cramped, key=lambda each: (each.reach, -len(measure(each.name).limit.cause)))
        options.append(f"in {best.name} {measure(best.name).limit.remedy}")
    if most := _most_replicas(request, rehearsal):
        options.insert(0, f"lower replicas to {most}")
    options.append(_past_a_filter(trial, rehearsal, request))
    return f"To fit, {', or '.join(filter(None, options)) or 'make another cluster eligible'}."


def while_pending(pending: Mapping[str, int], findings: Mapping[str, Finding]) -> str:
    name, total = max(pending, key=pending.__getitem__), sum(pending.values())
    remedy = f": in {name} {findings[name].limit.remedy}" if findings[name].short else ""
    return f"{counted(total, 'replica')} {'is' if total == 1 else 'are'} placed but not running{remedy}."


def _past_a_filter(trial: Trial, rehearsal: Rehearsal, needing_room: Request | None = None) -> str:
    """For the rejected cluster that got furthest."""
    filters = rehearsal.world.plugins.filters
    order = {name: position for position, name in enumerate(filters)}
    rejected = {name: plugin for name, (plugin, _) in trial.rejected.items() if plugin}
    if needing_room:  # the affinity is what the policy means, so only other obstacles are worth naming
        rejected = {
            name: plugin
            for name, plugin in rejected.items()
            if plugin != "ClusterAffinity"
            and rehearsal.measure(needing_room.binding, rehearsal.world.clusters[name]).room.free
        }
    if not rejected:
        return ""
    name = max(sorted(rejected), key=lambda each: order[rejected[each]])
    return (filters[rejected[name]].remedy or f"satisfy plugin {rejected[name]} in {{cluster}}").replace(
        "{cluster}", name
    )


def _most_replicas(request: Request, rehearsal: Rehearsal) -> int:
    """The largest size that would be placed, by halving. 0 if there is none."""
    binding = request.binding
    low, high = 0, 0 if binding.moves_whole else binding.replicas - 1
    while low < high:
        middle = (low + high + 1) // 2
        if rehearsal.suppose(request.resized(middle)).reason is Reason.SUCCESS:
            low = middle
        else:
            high = middle - 1
    return low
