"""The servers that last for the whole run, and putting them back as they were between scenarios."""

from berth_kube import kinds
from berth_sandbox.karmada.control_plane import ControlPlane
from berth_sandbox.karmada.member import Member
from berth_sandbox.process import wait_for
from tests.support.chart import rbac


class Grounds:
    def __init__(self, sandbox, release):
        self.sandbox = sandbox
        self.plane = ControlPlane(sandbox, release)
        starting = [Member(sandbox, name) for name in ("m1", "m2")]
        self.plane.start_controllers().install(*rbac("scheduler"))
        self.members = {each.name: self._prepare(each) for each in starting}

    def join_only(self, names):
        """Returns those members. One that is new takes some seconds to start, and one that leaves, to go."""
        for name, cluster in self.plane.clusters().items():
            if name not in names:
                self.plane.discard(cluster)
        wait_for(
            lambda: not any("deletionTimestamp" in c["metadata"] for c in self.plane.clusters().values()),
            "clusters to leave",
            90,
        )
        for name in set(names) - set(self.plane.clusters()):
            if name not in self.members:
                self.members[name] = self._prepare(Member(self.sandbox, name))
            self.plane.join(self.members[name])
        return {name: self.members[name] for name in names}

    def clean_up(self):
        wait_for(self.plane.sweep, "Karmada to withdraw the workloads", 90)
        for member in self.members.values():
            wait_for(member.sweep, f"{member.name} to empty", 90)
        for cluster in self.plane.clusters().values():
            plain = {"metadata": {"labels": None, "annotations": None}}
            self.plane.patch(
                cluster, plain | {"spec": dict.fromkeys(["taints", "provider", "region", "zones"])}
            )
        self.plane.call("DELETE", kinds.LEASES.path("karmada-system"))
        self.plane.call("DELETE", kinds.EVENTS.path("default"))

    def _prepare(self, member):
        member.start_controllers().install(*rbac("estimator"))
        self.plane.register(member)
        return member
