"""One test's use of the shared sandbox: it starts programs, waits for outcomes, and leaves nothing behind."""

import time
from contextlib import ExitStack

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from berth_kube import kinds
from berth_kube.model import Resource
from berth_sandbox.process import free_port, wait_for
from berth_scheduler.api.binding import CLUSTER_BINDINGS, RESOURCE_BINDINGS
from berth_scheduler.api.cluster import CLUSTERS
from berth_scheduler.api.policy import CLUSTER_POLICIES, FEDERATED_QUOTAS, POLICIES
from tests.support import objects, wire
from tests.support.objects import condition, placed
from tests.support.proxy import Proxy

CONTROLLERS = [kinds.DEPLOYMENTS, kinds.REPLICA_SETS, kinds.STATEFUL_SETS, kinds.JOBS]
MEMBER_KINDS = [*CONTROLLERS, kinds.PODS, kinds.NODES, kinds.QUOTAS, kinds.LIMIT_RANGES]
PLANE_KINDS = [RESOURCE_BINDINGS, CLUSTER_BINDINGS, CLUSTERS, POLICIES, CLUSTER_POLICIES, *CONTROLLERS]
PLANE_KINDS += [kinds.PODS, kinds.SERVICES, kinds.LEASES, FEDERATED_QUOTAS]


def clear(server, resources: list[Resource]):
    for resource in resources:
        found = [
            each for each in server.items(resource) if each["metadata"].get("namespace") != "kube-system"
        ]
        for each in found:
            if each["metadata"].get("finalizers"):
                server.patch(each, {"metadata": {"finalizers": None}})
        for namespace in {each["metadata"].get("namespace", "") for each in found}:
            server.call(
                "DELETE", resource.path(namespace), gracePeriodSeconds=0, propagationPolicy="Background"
            )


def metric(program, name, **labels):
    """The sum of the matching samples, or None if there are none."""
    families = text_string_to_metric_families(program.fetch("/metrics") or "")
    samples = [each for family in families for each in family.samples if each.name == name]
    values = [each.value for each in samples if labels.items() <= each.labels.items()]
    return sum(values) if values else None


def is_level(found):
    return found.get("status", {}).get("schedulerObservedGeneration") == found["metadata"]["generation"]


class Stage(ExitStack):
    """Programs run under the chart's RBAC, so every test also checks that it grants enough."""

    def __init__(self, servers):
        super().__init__()
        self.sandbox, self._servers = servers.sandbox, servers
        self._first_process = len(self.sandbox.processes)
        self._used = {}

    @property
    def plane(self):
        return self._server("plane")

    def member(self, name="m1"):
        return self._server(name)

    def send(self, method, path, text=None):
        """To the control plane, as it is: Python's own JSON cannot hold all that a server can."""
        headers = {
            "Authorization": f"Bearer {self.sandbox.token}",
            "Content-Type": "application/merge-patch+json",
        }
        with urllib3.PoolManager(ca_certs=str(self.sandbox.ca_file)) as pool:
            return pool.request(method, self.plane.url + path, body=text, headers=headers).data

    def proxy(self, server, members=()):
        return self.enter_context(Proxy(self.sandbox, server, members))

    def start_scheduler(self, *flags, kubeconfig=None, env=None):
        kubeconfig = kubeconfig or self._servers.restricted("plane")
        return self.sandbox.scheduler(kubeconfig, "--leader-elect=false", *flags, env=env)

    def scheduler(self, *flags, **options):
        program = self.start_scheduler(*flags, **options)
        program.process.wait_until(lambda: "scheduler_name" in program.process.output())
        return program

    def start_estimator(self, name="m1", *flags, kubeconfig=None, port=None):
        self.member(name)
        port = port or free_port()
        program = self.sandbox.estimator(kubeconfig or self._servers.restricted(name), name, port, *flags)
        program.port, program.call = port, wire.Caller(port)
        program.fits = lambda cpu=1: program.call(
            wire.replicas_request(name, objects.template(cpu=cpu)["spec"])
        )
        self.callback(program.call.channel.close)
        return program

    def estimator(self, *arguments, **options):
        return self.start_estimator(*arguments, **options).wait_until_ready()

    def fleet(self, **nodes):
        """For each name, a member with those nodes, an estimator, and a Cluster that claims plenty."""
        for name, its_nodes in nodes.items():
            self.member(name).create_all(its_nodes)
        estimators = {name: self.start_estimator(name) for name in nodes}
        self.plane.create_all(
            objects.cluster(name, 10_000, port=each.port) for name, each in estimators.items()
        )
        return {name: each.wait_until_ready() for name, each in estimators.items()}

    def decided(self, found, reason="Success", timeout=30):
        """Waits until the binding has that reason for its present spec, and returns it."""

        def ready():
            self.last = latest = self.plane.get(found)
            return (
                condition(latest).get("reason") == reason
                and (reason != "Success" or is_level(latest))
                and latest
            )

        return self._await(ready, timeout)

    def place(self, found):
        return placed(self.decided(self.plane.create(found)))

    def refuse(self, found, reason="Unschedulable"):
        return condition(self.decided(self.plane.create(found), reason))["message"]

    def becomes(self, found, clusters, timeout=30):
        def ready():
            self.last = latest = self.plane.get(found)
            return placed(latest) == clusters and is_level(latest) and latest

        return self._await(ready, timeout)

    def scale(self, found, replicas):
        return self.plane.patch(found, {"spec": {"replicas": replicas}})

    def bindings(self):
        found = self.plane.items(RESOURCE_BINDINGS) + self.plane.items(CLUSTER_BINDINGS)
        return {each["metadata"]["name"]: each for each in found}

    def drained(self, scheduler):
        """Waits until the scheduler has been through every binding and has nothing left to write."""
        expected = len(self.bindings())

        def done():
            queued = (
                metric(scheduler, "karmada_scheduler_queue_incoming_bindings_total", event="BindingAdd") or 0
            )
            busy = [
                metric(scheduler, "berth_queue_depth", state=state)
                for state in ("ready", "active", "backoff")
            ]
            time.sleep(0.1)
            return queued >= expected and busy == [0, 0, 0]

        wait_for(lambda: done() and done(), "the queue to drain", 120)
        return self.bindings()

    def events(self, found):
        selector = f"involvedObject.uid={found['metadata']['uid']}"
        return self.plane.items(kinds.EVENTS, fieldSelector=selector)

    def event(self, found, reason):
        return wait_for(
            lambda: next((each for each in self.events(found) if each["reason"] == reason), None), reason
        )

    def finish(self):
        """Returns the logs of the programs that it started."""
        shared = self._servers.processes()
        started = [each for each in self.sandbox.processes[self._first_process :] if each not in shared]
        for process in started:
            process.stop()
        self.close()
        for name, server in self._used.items():
            clear(server, PLANE_KINDS if name == "plane" else MEMBER_KINDS)
        return {each.log.stem: each.output() for each in started if each.log.stem.startswith("berth")}

    def _server(self, name):
        return self._used.setdefault(name, self._servers.get(name))

    def _await(self, ready, timeout):
        try:
            return wait_for(ready, "the binding", timeout)
        except Exception as error:
            raise AssertionError(f"it stayed at {placed(self.last)}, {self.last.get('status')}") from error
