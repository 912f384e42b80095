"""Berth's own service: one stream for each scheduler, carrying its promises, questions and watches."""

import asyncio
import time

import grpc

from berth_contract.demand import Question, decode_demand
from berth_contract.pools import decode_pools
from berth_estimator import metrics
from berth_estimator.caches import Caches, Refused
from berth_estimator.watches import Watches
from berth_proto.server import berth, parse

NEWS_INTERVAL = 0.05


class Session:
    def __init__(self, caches: Caches, context: "grpc.aio.ServicerContext[bytes, bytes]") -> None:
        self._caches = caches
        self._member = caches.member
        self._context = context
        self._watches = Watches(caches.member)
        self._writing = asyncio.Lock()
        self._applied = 0

    async def serve(self, stopping: asyncio.Event) -> None:
        """A stream never ends by itself, so on `stopping` it is ended here, between two updates."""
        try:
            with metrics.SESSIONS.track_inprogress():
                async with asyncio.TaskGroup() as tasks:
                    news = tasks.create_task(self._tell_news(stopping))
                    while isinstance(data := await self._context.read(), bytes):
                        await self._send(self._apply(parse(berth.Update, data)))
                    news.cancel()
        except* (ValueError, Refused) as errors:
            error = errors.exceptions[0]
            self._context.set_code(
                error.code if isinstance(error, Refused) else grpc.StatusCode.INVALID_ARGUMENT
            )
            self._context.set_details(str(error))
        finally:
            self._member.promises.withdraw_all(self)
            self._caches.changes += 1

    def _apply(self, update: berth.Update) -> berth.Report:
        member, demands = self._caches.current(update.cluster), list(update.demands)

        def question(demand: int, workload: str, placed: int = 0) -> Question:
            if demand >= len(demands):
                raise ValueError(f"no demand {demand} in this update")
            return Question(decode_demand(demands[demand]), workload, placed)

        if update.elastic_nodes:
            member.set_pools(decode_pools(update.elastic_nodes))
            self._caches.node_changes += 1
        for promise in update.reservations:
            self._caches.changes += promise.workload in member.promises
            if promise.count:
                member.promise(self, question(promise.demand, promise.workload), promise.count)
            else:
                member.promises.withdraw(promise.workload)
        for name in update.cancelled_wakeups:
            self._watches.cancel(name)
        for watch in update.wakeups:
            asked = watch.question
            self._watches.add(watch.name, question(asked.demand, asked.workload, asked.placed), watch.count)
        report = berth.Report(serial=update.serial)
        for asked in update.questions:
            began = time.perf_counter()
            estimate = member.estimate(question(asked.demand, asked.workload, asked.placed))
            room = estimate.room()
            report.answers.add(
                free=room.free, limit=room.limit, elastic=room.elastic, under_quota=estimate.under_quota
            )
            metrics.record_request("Session", "success", time.perf_counter() - began)
        self._applied = update.serial
        return report

    async def _tell_news(self, stopping: asyncio.Event) -> None:
        caches = self._caches
        changes, node_changes = caches.changes, caches.node_changes
        while not stopping.is_set():
            await asyncio.sleep(NEWS_INTERVAL)
            if problem := caches.why_not_ready():
                raise Refused(grpc.StatusCode.UNAVAILABLE, problem)
            rested = time.monotonic() >= self._watches.rested_at
            due = caches.node_changes != node_changes or (caches.changes != changes and rested)
            if due:
                changes, node_changes = caches.changes, caches.node_changes
            fired = await self._watches.sweep(everything=due)
            if fired or self._member.promises.kept.get(self):
                await self._send(berth.Report(fired_wakeups=fired))
        raise Refused(grpc.StatusCode.UNAVAILABLE, "the estimator is stopping")

    async def _send(self, report: berth.Report) -> None:
        report.ended_reservations.extend(self._member.promises.kept.pop(self, ()))
        report.applied = self._applied
        async with self._writing:
            await self._context.write(report.SerializeToString())
