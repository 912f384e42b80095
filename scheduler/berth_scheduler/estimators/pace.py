"""How much work goes in one update. A late answer ends the stream, and then all is sent again."""

from collections.abc import Iterable

from berth_contract.demand import Demand, Question

#: In reservations or questions for plain pods.
MAX_WORK = 256
#: What one counts as if its pods mind other pods, or come in sets, or have victims to choose.
COSTLY = 8
#: An update that is answered within this share of the timeout could have been twice as large.
PROMPT_SHARE = 1 / 3


class Pace:
    """It outlasts the stream, so a replay that was too much is not tried again in the same way."""

    def __init__(self) -> None:
        self.allowance = MAX_WORK

    def timed_out(self, work: int) -> None:
        if work > COSTLY:
            self.allowance = max(COSTLY, min(work, self.allowance) // 4)

    def answered(self, work: int, share_of_timeout: float) -> None:
        if share_of_timeout < PROMPT_SHARE:
            self.allowance = min(MAX_WORK, max(self.allowance, 2 * work))


def work_of(demand: Demand) -> int:
    return 1 if len(demand.shapes) < 2 and demand.is_plain else COSTLY


def work_of_each(questions: Iterable[Question]) -> list[int]:
    return [COSTLY if each.victims else work_of(each.demand) for each in questions]
