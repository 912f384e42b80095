"""A workload's own pods, which are room only so far as its present template fits in their place.

Those that run under that template stay where they are, even if it could not be bound there today. All the
others are taken away for the count.
"""

from collections import Counter
from dataclasses import dataclass, field

from berth_contract.demand import Demand, Part, Question
from berth_contract.shape import Shape
from berth_estimator.admission.admit import admit
from berth_estimator.cluster.controllers import ControllerRecord
from berth_estimator.cluster.pods import PodRecord
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.pending import PendingPods
from berth_estimator.counting.refused import has_lasted, is_about
from berth_estimator.counting.reservations import Reservation
from berth_estimator.counting.revisions import as_amended, makes
from berth_estimator.limit import Limit


@dataclass(slots=True)
class OwnPods:
    #: How many stay, and so fit.
    staying: int = 0
    #: How many of the question's `placed` must be found among those and the count. Pods that we cannot trace
    #: are taken to be there. `overdue` leaves out any more that the member does not mean to run.
    needed: int = 0
    overdue: int = 0
    #: Those that are taken away: bound ones by key, Pending ones by group, and the quota that they all use.
    bound: dict[str, PodRecord] = field(default_factory=dict)
    pending: Counter[bytes] = field(default_factory=Counter)
    usage: list[tuple[Shape, int]] = field(default_factory=list)
    #: Why no more will start, whatever the count says.
    stuck: Limit | None = None
    #: One that is Pending under the present template, as it was really created.
    passed_over: Shape | None = None
    #: Whether the member's copy of the template has more in it than the question's.
    is_amended: bool = False


def own_pods(
    tables: Tables, pending: PendingPods, question: Question, reservation: Reservation | None
) -> OwnPods:
    demand, workload, placed = question.demand, question.workload, question.placed
    own, owners = OwnPods(stuck=_refused(tables, question)), tables.owners
    size = sum(part.replicas for part in demand.parts) or 1
    awaited = max(0, placed - reservation.seen // size) if reservation else 0
    # Which pod belongs to which component, or to which of Karmada's replicas, cannot be told.
    is_one_template = size == len(demand.parts) == 1 and demand.parts[0].template is not None
    present, live = as_amended(owners.controllers.get(workload), demand), 0
    own.is_amended = present is not demand
    for owner in owners.family(workload):
        pods, controller = owners.pods.get(owner, {}), owners.controllers.get(owner)
        if not pods and owner not in owners.leaving:
            continue
        outdated = _outdated(pods, controller, present)
        waiting = {key: pod for key, pod in owners.unbound.get(owner, {}).items() if pod.pending}
        passed_over = {
            pod.pending for key, pod in waiting.items() if pod.is_passed_over and key not in outdated
        }
        if passed_over and is_one_template:
            own.passed_over = pending.shapes.get(min(passed_over))
        if not passed_over.isdisjoint(pending.disproved):
            cause = "its pods stay Pending here, for a cause that Berth does not model"
            own.stuck = own.stuck or Limit(cause, "see the events of those pods")
        if is_one_template:
            live += len(pods)
            own.staying += len(pods) - len(outdated.keys() | waiting.keys())
            own.pending.update(pod.pending for pod in waiting.values())
            going = {key: pod for key, pod in outdated.items() if pod.node} | owners.leaving.get(owner, {})
            own.bound |= going
            if going and controller and demand.namespace in tables.quotas.by_namespace:
                own.usage.append((_shape_made_by(tables, controller), len(going)))
    own.usage += [(pending.shapes[key], count) for key, count in own.pending.items() if key in pending.shapes]
    own.needed = min(placed, live + awaited)
    if is_one_template and workload in owners:
        own.overdue = own.needed
        controller = owners.controllers.get(workload)
        if controller and _makes_visible_pods(tables, controller):
            own.needed, own.overdue = placed, max(own.needed, min(placed, controller.replicas))
    return own


def _outdated(
    pods: dict[str, PodRecord], controller: ControllerRecord | None, demand: Demand
) -> dict[str, PodRecord]:
    if not makes(controller, demand):
        return pods
    if not controller or not controller.revision:
        return {}
    return {key: pod for key, pod in pods.items() if controller.is_outdated(pod)}


def _makes_visible_pods(tables: Tables, controller: ControllerRecord) -> bool:
    """Whether a pod that we do not see is one that is missing."""
    if controller.kind == "Deployment":
        return controller.identity in tables.owners.children
    return controller.kind != "Job"


def _shape_made_by(tables: Tables, controller: ControllerRecord) -> Shape:
    demand = Demand(controller.namespace, (Part(template=controller.template),))
    return (admit(tables, demand, controller.identity).shapes or demand.shapes)[0][0]


def _refused(tables: Tables, question: Question) -> Limit | None:
    refusal = tables.refusals.of(question.workload)
    if (
        refusal
        and not refusal.doubted
        and has_lasted(tables, refusal)
        and is_about(tables, refusal, question.demand)
    ):
        return Limit(f"its pods are refused: {refusal.message}", "mend what the member objects to")
    return None
