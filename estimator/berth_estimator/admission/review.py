"""What each step of admission is given, and how it refuses."""

from dataclasses import dataclass

from berth_contract.demand import Demand
from berth_estimator.cluster.tables import Tables
from berth_estimator.limit import Limit


@dataclass(slots=True)
class Review:
    tables: Tables
    demand: Demand
    workload: str
    #: What a step could not read or model. The pod is admitted regardless.
    not_judged: list[str]
    #: False for Karmada's requirements, which say nothing of containers or limits.
    is_template: bool = True


class Forbidden(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.limit = Limit(cause, remedy)
