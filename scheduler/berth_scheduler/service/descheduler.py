"""Asks the estimators, every so often, which replicas are stuck, and has the engine consider moving them."""

import asyncio
from collections.abc import Mapping

from berth_scheduler import metrics
from berth_scheduler.engine.engine import Engine
from berth_scheduler.estimators.link import Link
from berth_scheduler.moves.stuck import StuckReplicas, Suspect


async def deschedule(engine: Engine, links: Mapping[str, Link], interval: float, threshold: float) -> None:
    source = StuckReplicas(engine, moved=metrics.DESCHEDULED.inc)

    async def ask(suspect: Suspect) -> None:
        link = links.get(suspect.cluster)
        if link and (link.minds_claims or not suspect.may_have_claims):
            source.learn(suspect, await link.unschedulable(suspect.binding.resource, threshold))

    await asyncio.gather(*(link.dialled() for link in links.values()))
    while True:
        await asyncio.gather(*map(ask, source.suspects()))
        engine.consider(source)
        await asyncio.sleep(interval)
