"""Whether a refusal that the member has reported is about the pods now in question."""

from berth_contract.demand import Demand
from berth_estimator.admission.admit import admit
from berth_estimator.admission.quota import Charges, quota_room
from berth_estimator.cluster.refusals import Refusal
from berth_estimator.cluster.tables import Tables
from berth_estimator.counting.revisions import makes

#: A refusal must last this long. A ServiceAccount, for one, often arrives just after its workload.
GRACE_SECONDS = 2.0
#: We cannot see the template of an unwatched kind being mended, so its refusal lapses unless repeated.
UNWATCHED_SECONDS = 60.0


def is_about(tables: Tables, refusal: Refusal, demand: Demand) -> bool:
    if controller := tables.owners.controllers.get(refusal.owner):
        return makes(controller, demand)
    return refusal.demand == demand.encoded and tables.refusals.now < refusal.last_heard + UNWATCHED_SECONDS


def has_lasted(tables: Tables, refusal: Refusal) -> bool:
    return tables.refusals.now >= refusal.first_heard + GRACE_SECONDS


def admission_refuses(tables: Tables, demand: Demand, workload: str) -> bool:
    """By our own model, and with no pod assumed."""
    admitted = admit(tables, demand, workload)
    quota = quota_room(tables, demand.namespace, admitted.shapes, Charges())
    return bool(admitted.refusal or (quota and not quota[0]))
