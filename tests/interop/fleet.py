"""What a scenario does to a fleet, and what it sees there. A workload's pods have its name as `app`."""

import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

from berth_kube import kinds
from berth_sandbox.karmada.pods import is_live, is_ready
from berth_sandbox.process import SandboxError, wait_for
from berth_sandbox.servers import script
from berth_scheduler.api.binding import RESOURCE_BINDINGS
from tests.interop.programs import Programs
from tests.support import objects
from tests.support.commands import Result

OUTAGE = {"key": "example.com/outage", "effect": "NoExecute"}


@dataclass
class Extremes:
    fewest_ready: int
    most_pods: int


def name_of(found):
    return found["metadata"]["name"]


class Fleet(Programs):
    def __init__(self, grounds, side):
        self._grounds, self.plane, self.members = grounds, grounds.plane, {}
        super().__init__(self.plane, self.members, side)

    # Setting up

    def nodes(self, **nodes):
        """These members are the fleet. Each has a list of nodes: a number of CPUs, or a whole Node."""
        self.members |= self._grounds.join_only(nodes)
        for name, wanted in nodes.items():
            self.add_nodes(name, *wanted)

    def add_nodes(self, cluster, *nodes):
        member = self.members[cluster]
        for number, node in enumerate(nodes, len(member.items(kinds.NODES))):
            node = node if isinstance(node, dict) else objects.node(f"{cluster}-{number}", node)
            node["status"].setdefault("conditions", [{"type": "Ready", "status": "True"}])
            member.create(node)

    def start(self, *flags, scheduler=None, estimator=None, deschedule=False, **nodes):
        """Those nodes, their estimators, and a scheduler with those flags. By default, the run's side."""
        self.nodes(**nodes)
        self.run_estimators(side=estimator)
        self.summarised()
        self.run_scheduler(*flags, side=scheduler, deschedule=deschedule)

    def summarised(self):
        for member in self.members.values():
            self.plane.wait_until_summarised(member)

    # Acting

    def deploy(self, workload, placement=objects.DYNAMIC, **policy):
        """Creates it, with a policy of the same name. Returns the workload."""
        selector = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": name_of(workload)}
        namespace = workload["metadata"]["namespace"]
        self.plane.create(
            objects.policy(name_of(workload), placement, namespace, selectors=[selector], **policy)
        )
        return self.plane.create(workload)

    def edit(self, workload, **spec):
        self.plane.patch(workload, {"spec": spec})

    def edit_policy(self, workload, **spec):
        policy = objects.policy(name_of(workload), {}, workload["metadata"]["namespace"])
        self.plane.patch(policy, {"spec": spec})

    def remove(self, workload):
        self.plane.delete(workload)
        self.runs(workload, 0)

    def namespace(self, name):
        for server in (self.plane, *self.members.values()):
            server.ensure_namespace(name)

    def taint(self, cluster, *taints):
        """By default, one that evicts."""
        self.plane.patch(objects.cluster(cluster), {"spec": {"taints": list(taints or [OUTAGE])}})

    def untaint(self, cluster):
        self.plane.patch(objects.cluster(cluster), {"spec": {"taints": None}})

    def unjoin(self, cluster):
        self.plane.delete(objects.cluster(cluster))

    def cordon(self, cluster, cordoned=True):
        for node in self.members[cluster].items(kinds.NODES):
            self.members[cluster].patch(node, {"spec": {"unschedulable": cordoned}})

    def delete_pod(self, workload, cluster):
        self.members[cluster].delete(self.pods(workload)[cluster][0])

    def berth(self, *arguments):
        """Runs the command against the control plane, so it reads members through the cluster proxy."""
        command = [script("berth"), *map(str, arguments), f"--kubeconfig={self.plane.kubeconfig}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
        return Result(done.returncode, done.stdout, done.stderr)

    # Looking

    def pods(self, workload=None):
        """By cluster: the pods that have not ended and are not being deleted."""

        def counts(pod):
            app = pod["metadata"].get("labels", {}).get("app")
            return is_live(pod) and (workload is None or app == name_of(workload))

        return {name: list(filter(counts, each.pods.now())) for name, each in self.members.items()}

    def ready(self, workload=None):
        return _count(self.pods(workload), is_ready)

    def pending(self, workload=None):
        return _count(self.pods(workload), lambda pod: not is_ready(pod))

    def binding(self, workload):
        """None until Karmada has made it."""
        selector = f"metadata.name={name_of(workload)}-{workload['kind'].lower()}"
        found = self.plane.items(RESOURCE_BINDINGS, workload["metadata"]["namespace"], fieldSelector=selector)
        return found[0] if found else None

    def events(self, workload):
        return self.plane.items(
            kinds.EVENTS, fieldSelector=f"involvedObject.uid={workload['metadata']['uid']}"
        )

    # Judging

    def until(self, condition, what, within=30):
        try:
            return wait_for(condition, what, within)
        except SandboxError as error:
            raise AssertionError(f"{error}\n{self.describe()}") from None

    def runs(self, workload, total=None, *, pending=None, within=30, **ready):
        """Waits for that many Ready pods, in all or by cluster, and for none Pending but those given."""

        def is_so():
            now = self.ready(workload)
            enough = now == ready if total is None else sum(now.values()) == total
            return enough and self.pending(workload) == (pending or {})

        wanted = f"{ready if total is None else total} Ready and {pending or 0} Pending"
        self.until(is_so, f"{name_of(workload) if workload else 'the fleet'} to have {wanted}", within)
        return self.ready(workload)

    def decided(self, workload, reason="Success", within=30):
        """Waits for that reason in the binding's Scheduled condition, and returns the message."""

        def outcome():
            scheduled = objects.condition(self.binding(workload) or {})
            return scheduled.get("reason") == reason and scheduled

        return self.until(outcome, f"{name_of(workload)} to be {reason}", within).get("message", "")

    def applied(self, workload, outcome=True):
        """Waits until each of its clusters has taken the workload, or with False, has failed to."""

        def is_so():
            binding = self.binding(workload) or {"spec": {}}
            items = binding.get("status", {}).get("aggregatedStatus", [])
            told = [each for each in items if each.get("applied" if outcome else "appliedMessage")]
            return told and {each["clusterName"] for each in told} == set(objects.placed(binding))

        self.until(is_so, f"{name_of(workload)} to be {'applied' if outcome else 'refused by its members'}")

    @contextmanager
    def watching(self, workload):
        """The extremes that its pods reach over the fleet, taken at every change."""
        seen = Extremes(sum(self.ready(workload).values()), 0)

        def look():
            pods = [pod for found in self.pods(workload).values() for pod in found]
            seen.fewest_ready = min(seen.fewest_ready, sum(map(is_ready, pods)))
            seen.most_pods = max(seen.most_pods, len(pods))

        with self._at_every_change(look):
            yield seen

    @contextmanager
    def undisturbed(self, *workloads, then=0):
        """Through the block and `then` seconds more, none of their pods goes and none comes."""

        def census():
            return {
                (cluster, name_of(pod), pod["metadata"]["uid"])
                for each in workloads
                for cluster, pods in self.pods(each).items()
                for pod in pods
            }

        before, came_or_went = census(), set()
        with self._at_every_change(lambda: came_or_went.update(census() ^ before)):
            yield
            time.sleep(then)
        assert not came_or_went, self.describe()

    def describe(self):
        lines = [f"Ready {self.ready()}, Pending {self.pending()}"]
        for binding in self.plane.items(RESOURCE_BINDINGS)[:12]:
            workload, said = {"metadata": binding["spec"]["resource"]}, objects.condition(binding)
            lines.append(
                f"{name_of(binding)}: placed {objects.placed(binding)}, Ready {self.ready(workload)}, "
                f"Pending {self.pending(workload)}. {said.get('reason')}: {said.get('message')}"
            )
        return "\n".join(lines)

    @contextmanager
    def _at_every_change(self, listener):
        listener()
        watches = [each.pods for each in self.members.values()]
        for each in watches:
            each.listeners.append(listener)
        try:
            yield
        finally:
            for each in watches:
                each.listeners.remove(listener)


def _count(pods, wanted):
    counts = {cluster: sum(map(wanted, found)) for cluster, found in pods.items()}
    return {cluster: count for cluster, count in counts.items() if count}
