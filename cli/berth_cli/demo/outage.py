"""The demo's last act: a cluster fails and recovers, and a workload follows it back."""

from collections.abc import Callable, Iterable

from berth_cli.demo.controllers import Controllers
from berth_cli.terminal import BOLD, GREEN, RED, Text, bar, say
from berth_sandbox.api import Api, Json
from berth_sandbox.process import wait_for
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.policy import MAX_SURGE, POLICIES, REBALANCE

NAME, NAMESPACE, REPLICAS = "storefront", "default", 6
#: For the scheduler, whose default is five minutes.
REBALANCE_AFTER = "1s"


class Outage:
    def __init__(self, plane: Api, members: Iterable[str], controllers: Controllers) -> None:
        self._plane = plane
        self._controllers = controllers
        self._home, *self._others = members
        self._shown: dict[str, int] | None = None

    def play(self) -> None:
        home = self._home
        say(Text(f"Deployment {NAME} prefers {home}, and has {REBALANCE}.", BOLD))
        self._plane.create(self._policy())
        self._plane.create(_deployment())
        binding = self._until(lambda placed: placed == {home: REPLICAS})

        say(Text(f"{home} fails, and its replicas are evicted.", RED))
        self._taint([{"key": "example.com/outage", "effect": "NoExecute"}])
        self._plane.call("PATCH", binding.kind.path(NAMESPACE, binding.name), {"spec": {"clusters": None}})
        self._until(lambda placed: home not in placed)

        say(Text(f"{home} recovers. Each step back is Ready before as many old replicas stop.", GREEN))
        self._taint([])
        self._until(lambda placed: placed == {home: REPLICAS})

    def _until(self, is_right: Callable[[dict[str, int]], bool]) -> Binding:
        def look() -> Binding | None:
            binding = self._controllers.reconcile().bindings.get(f"apps/Deployment/{NAMESPACE}/{NAME}")
            if binding is None:
                return None
            ready = {name: progress.ready for name, progress in binding.progress.items() if progress.ready}
            self._show(ready)
            is_whole = ready == binding.placed and sum(ready.values()) == REPLICAS
            return binding if is_whole and is_right(binding.placed) else None

        return wait_for(look, f"the replicas of {NAME}", 120)

    def _show(self, ready: dict[str, int]) -> None:
        if ready != self._shown:
            self._shown, total = ready, sum(ready.values())
            where = ", ".join(f"{name} {count}" for name, count in ready.items())
            colour = GREEN if total >= REPLICAS else RED
            say(Text(f"  Ready {bar(total, REPLICAS)} {total} of {REPLICAS}", colour), f"  {where}")

    def _taint(self, taints: list[Json]) -> None:
        self._plane.call("PATCH", CLUSTERS.path(name=self._home), {"spec": {"taints": taints}})

    def _policy(self) -> Json:
        placement = {
            "clusterAffinities": [
                {"affinityName": "home", "clusterNames": [self._home]},
                {"affinityName": "away", "clusterNames": self._others},
            ],
            "replicaScheduling": {
                "replicaSchedulingType": "Divided",
                "replicaDivisionPreference": "Aggregated",
            },
        }
        annotations = {REBALANCE: "true", MAX_SURGE: "50%"}
        selector = {"apiVersion": "apps/v1", "kind": "Deployment", "name": NAME}
        return {
            "apiVersion": POLICIES.api_version,
            "kind": POLICIES.kind,
            "metadata": {"name": NAME, "namespace": NAMESPACE, "annotations": annotations},
            "spec": {"resourceSelectors": [selector], "placement": placement},
        }


def _deployment() -> Json:
    container = {"name": NAME, "image": NAME, "resources": {"requests": {"cpu": "50m"}}}
    template = {"metadata": {"labels": {"app": NAME}}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": NAME, "namespace": NAMESPACE},
        "spec": {"replicas": REPLICAS, "selector": {"matchLabels": {"app": NAME}}, "template": template},
    }
