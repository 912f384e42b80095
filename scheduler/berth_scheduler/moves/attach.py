"""Attaches the sources of moves that need no I/O to an engine."""

from berth_scheduler.engine.engine import Engine
from berth_scheduler.engine.observer import Observer
from berth_scheduler.moves.rebalance import CHECKS, Rebalancer
from berth_scheduler.moves.rollouts import Rollouts


def attach_sources(engine: Engine, observer: Observer, rebalance_after: float) -> None:
    """Call before the observer rebuilds."""
    rebalancer, rollouts = Rebalancer(engine, rebalance_after), Rollouts(engine)
    observer.binding_listeners.append(rebalancer.binding_changed)
    observer.pods_listeners.append(rollouts.pods_changed)
    period = min(1.0, max(0.1, rebalance_after / CHECKS))

    def consider() -> None:
        engine.timers.set(consider, engine.timers.now() + period, consider)
        engine.consider(rebalancer)
        engine.consider(rollouts)

    consider()
