"""Bindings that could not be placed, or not fully, each parked with what would help it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from berth_contract.demand import Demand
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.capacity.ledger import Ledger
from berth_scheduler.capacity.load import declared_load, question_for
from berth_scheduler.capacity.summary import summary_room
from berth_scheduler.estimators.link import Link, Mode
from berth_scheduler.placement.model import Decision, Reason

#: Looking through summaries takes at most this share of the time.
CPU_SHARE = 0.03
#: Only asking can show whether a stock estimator has more room, so such wakes are rationed.
STOCK_WAKES_A_SECOND = 200
#: A stock estimator sends no news, and a summary can hide a change, so it is asked this often regardless.
STOCK_RECHECK_SECONDS = 60.0


@dataclass(slots=True)
class Parked:
    binding: Binding
    reason: Reason
    #: By cluster, the free room at which to wake it.
    wants: dict[str, int]
    load: Demand | None
    declared: Demand | None


class Waiting:
    def __init__(
        self,
        clusters: Mapping[str, Cluster],
        links: Mapping[str, Link],
        ledger: Ledger,
        wake: Callable[[str], None],
        *,
        models: bool,
    ) -> None:
        self.parked: dict[str, Parked] = {}
        self._clusters = clusters
        self._links = links
        self._ledger = ledger
        self._wake = wake
        self._models = models
        self._wanting: dict[str, dict[str, Parked]] = {}
        self._stirred: set[str] = set()
        self._stirred_at: dict[str, float] = {}
        self._due = asyncio.Event()

    def park(self, binding: Binding, decision: Decision, load: Callable[[], Demand], asked_at: float) -> None:
        """Room that came after `asked_at`, while the binding was being decided, wakes it too."""
        wants = decision.wants
        if decision.reason is Reason.SUCCESS and not wants:
            return
        loads = (load(), declared_load(binding)) if wants else (None, None)
        self.parked[binding.key] = parked = Parked(binding, decision.reason, wants, *loads)
        for cluster in wants:
            self._wanting.setdefault(cluster, {})[binding.key] = parked
            if link := self._links.get(cluster):
                self._watch(link, parked)
            if self._stirred_at.get(cluster, 0) >= asked_at:
                self.stir(cluster)

    def unpark(self, key: str) -> None:
        parked = self.parked.pop(key, None)
        for cluster in parked.wants if parked else ():
            del self._wanting[cluster][key]
            if not self._wanting[cluster]:
                del self._wanting[cluster]
            if link := self._links.get(cluster):
                link.outbox.watch(key, None)

    def brief(self, link: Link) -> None:
        for parked in self._wanting.get(link.cluster, {}).values():
            self._watch(link, parked)

    def stir(self, cluster: str) -> None:
        """Room may have grown there. Berth's estimator says so itself, and says for whom."""
        if cluster in self._clusters:
            self._stirred_at[cluster] = time.monotonic()
        if cluster in self._wanting:
            self._stirred.add(cluster)
            self._due.set()

    def forget_cluster(self, cluster: str) -> None:
        self._stirred_at.pop(cluster, None)

    async def run(self) -> None:
        recheck_at = time.monotonic() + STOCK_RECHECK_SECONDS
        while True:
            try:
                await asyncio.wait_for(self._due.wait(), recheck_at - time.monotonic())
            except TimeoutError:
                recheck_at = time.monotonic() + STOCK_RECHECK_SECONDS
                self._stirred |= {name for name, link in self._links.items() if link.mode is Mode.STOCK}
            self._due.clear()
            rest, helped = 0.02, dict[str, bool]()
            while self._stirred:
                began = time.process_time()
                helped |= self._helped_by(self._stirred.pop())
                rest += (time.process_time() - began) / CPU_SHARE
                await asyncio.sleep(0)
            for key in helped:  # all at once, so that the queue can put them in order of priority
                self._wake(key)
            await asyncio.sleep(rest + sum(helped.values()) / STOCK_WAKES_A_SECOND)

    def _helped_by(self, name: str) -> dict[str, bool]:
        """Each binding that the cluster may now help, and whether that is only a guess."""
        cluster, link = self._clusters.get(name), self._links.get(name)
        mode = link.mode if link else Mode.DOWN
        if cluster is None or mode is Mode.BERTH:
            return {}
        account, models = self._ledger.account(name), self._models and mode is not Mode.STOCK
        rooms: dict[Demand, int] = {}
        helped = {}
        for key, parked in self._wanting.get(name, {}).items():
            assert parked.declared
            if parked.declared not in rooms:
                room = summary_room(cluster, parked.declared, account, models=models)
                rooms[parked.declared] = room.free + room.elastic
            if rooms[parked.declared] >= parked.wants[name]:
                helped[key] = mode is Mode.STOCK
        return helped

    def _watch(self, link: Link, parked: Parked) -> None:
        assert parked.load
        question = question_for(parked.binding, parked.load, link.cluster)
        link.outbox.watch(parked.binding.key, (question, parked.wants[link.cluster]))
