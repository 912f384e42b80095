"""What a move that nobody asked for may cost."""

from berth_scheduler.engine.outcomes import Plan


class Budget:
    def objection(self, plan: Plan) -> str:
        """Empty if it admits the plan."""
        return f"that would stop {plan.stops} Ready replicas" if plan.stops else ""
