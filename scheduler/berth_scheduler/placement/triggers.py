"""Whether a binding has to be decided again, and which affinity it is under."""

from msgspec.structs import replace

from berth_scheduler.api.placement import Affinity, Placement, Strategy, parse_placement
from berth_scheduler.placement.model import Request, Trigger, World


def trigger_for(request: Request, world: World) -> Trigger | None:
    binding = request.binding
    if _placement_changed(request):
        return Trigger.PLACEMENT_CHANGED
    if _size_changed(request):
        return Trigger.SCALED
    if binding.wants_reschedule:
        return Trigger.RESCHEDULE
    if not all(world.staying(target.name) for target in binding.targets):
        return Trigger.CLUSTER_LEAVING
    if request.leave:
        return Trigger.MOVE
    if request.placement.spread_constraints and any(t.name in world.absent for t in binding.targets):
        return None  # its groups may not be known, and another cluster must not stand in for it yet
    if follows_the_fleet(request) or (not binding.targets and binding.scheduled.status != "True"):
        return Trigger.RECHECK
    return None


def follows_the_fleet(request: Request) -> bool:
    """Whether a cluster that starts or stops matching changes the placement."""
    return (
        not request.binding.is_workload
        or request.placement.strategy is Strategy.DUPLICATED
        or request.options.min_per_cluster > 0
    )


def applied_placement(text: str) -> Placement | None:
    try:
        return parse_placement(text)
    except ValueError:
        return None


def terms_in_order(request: Request, world: World, trigger: Trigger | None) -> tuple[Affinity, ...]:
    """From the present one to the last, then the earlier ones."""
    binding, terms = request.binding, request.placement.terms
    if len(terms) == 1 or binding.wants_reschedule or trigger is Trigger.REBALANCE:
        return terms
    start = next((n for n, term in enumerate(terms) if term.affinity_name == binding.observed_affinity), 0)
    terms = terms[start:] + terms[:start]
    if trigger in (None, Trigger.RECHECK) and binding.observed_generation != binding.generation:
        # A crash between the two writes loses the name, but the clusters show which term it was.
        placed = [world.clusters[t.name] for t in binding.targets if t.name in world.clusters]
        start = next((n for n, term in enumerate(terms) if all(term.tier(c) is not None for c in placed)), 0)
        terms = terms[start:] + terms[:start]
    return terms


def _placement_changed(request: Request) -> bool:
    placement, binding = request.placement, request.binding
    if binding.applied_placement == placement.text:
        return False
    applied = applied_placement(binding.applied_placement)
    if applied is None or applied == placement:
        return applied is None
    # Editing the affinities that are not in use moves nothing.
    term = placement.term_named(binding.observed_affinity)
    rest = [replace(each, cluster_affinities=(), workload_affinity=None) for each in (applied, placement)]
    return rest[0] != rest[1] or term is None or term != applied.term_named(binding.observed_affinity)


def _size_changed(request: Request) -> bool:
    binding = request.binding
    if binding.moves_whole:
        return not binding.targets
    if request.placement.strategy is Strategy.DUPLICATED:
        return any(target.replicas != binding.replicas for target in binding.targets)
    return sum(target.replicas for target in binding.targets) != binding.replicas
