"""Compares counts of volumes and devices with what real controllers and kube-scheduler bind.

The test stands in for one thing only: a provisioner, which makes a ReadWriteOnce volume in its pod's zone.
"""

import os
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from berth_kube import kinds
from berth_sandbox.api import Rejected, resource_of
from tests.e2e.test_differential import PROFILES
from tests.support import storage_objects as make
from tests.support.members import FedMember
from tests.support.objects import ZONE, condition, thing, workload
from tests.support.random_storage import Case

CASES = int(os.environ.get("BERTH_DIFFERENTIAL_CASES", "5"))
FIRST_SEED = int(os.environ.get("BERTH_SEED", "0"))
AT_ONCE = 6
CONTROLLERS = ["ephemeral-volume", "persistentvolume-binder", "resourceclaim-controller", "statefulset"]
#: A refusal that a controller is about to cure.
PASSING = re.compile(r"waiting for|not found|not created|unbound immediate|being allocated|does not exist")
#: Events that say that none will.
HOPELESS = re.compile(r"exceeded quota|storageclass\S* \S+ not found")
#: Before fewer pods than Berth counted are taken to be all. A right count never waits for this.
PATIENCE = 15


class Trial:
    """One case on the server. With `favourite`, pods go to that node first."""

    def __init__(self, server, seed, attempt, favourite=None):
        self.server, self.case = server, Case(seed, f"s{seed}-{attempt}")
        self.name, self.made = self.case.name, 0
        if favourite is not None:
            hosts = list(self.case.zones)
            hosts = hosts[favourite:] + hosts[:favourite]
            self.case.spec["schedulerName"] = "steered"
            self.case.spec["affinity"]["nodeAffinity"] = {
                "preferredDuringSchedulingIgnoredDuringExecution": [
                    {"weight": 100 - 20 * at, "preference": make.on_host(host)["nodeSelectorTerms"][0]}
                    for at, host in enumerate(hosts)
                ]
            }

    def set_up(self):
        """Returns the objects as the server has them, once its controllers have seen to them."""
        self.server.ensure_namespace(self.name)
        objects = self.case.objects + self.case.nodes
        for each in objects:
            each["metadata"].setdefault("labels", {})["case"] = self.name
            self.server.create(each)
        self.resources = {resource_of(each) for each in objects}

        def phases():
            volumes = self.items(kinds.VOLUMES)
            claims = self.server.items(kinds.CLAIMS, self.name)
            return {each["status"]["phase"] for each in volumes + claims}

        assert self.within(60, lambda: "Pending" not in phases())
        return [each for resource in self.resources for each in self.items(resource)]

    def items(self, resource):
        return self.server.items(resource, labelSelector=f"case={self.name}")

    def estimate(self, stored):
        case = self.case
        question = make.asking(
            "copy",
            pod=case.template,
            templates=case.templates,
            first=case.first,
            coming=case.coming,
            namespace=self.name,
        )
        return FedMember(*stored).listed().estimate(question).room()

    def bind_copies(self, guess):
        """Copies beyond the guess are made one at a time, and the first that is refused ends it."""
        for claim in self.case.coming:
            with suppress(Rejected):  # by a quota
                self.server.create(claim)
        self.scale(guess)
        is_settled = self.within(PATIENCE, lambda: self.look()[0] == guess)
        while is_settled and self.look()[0] == self.made:
            self.scale(self.made + 1)
            assert self.within(60, lambda: self.look()[1]), self.pods
        return self.look()[0]

    def scale(self, count):
        case = self.case
        if not case.templates:
            for number in range(self.made, count):
                self.server.create(
                    thing(
                        "v1", "Pod", f"copy-{number}", self.name, **case.template["metadata"], spec=case.spec
                    )
                )
        elif self.made:
            self.server.patch(self.stateful_set, {"spec": {"replicas": count}})
        elif count:
            spec = {"volumeClaimTemplates": case.templates, "ordinals": {"start": case.first}}
            self.stateful_set = self.server.create(
                workload(
                    "copy",
                    count,
                    case.template,
                    kind="StatefulSet",
                    namespace=self.name,
                    podManagementPolicy="Parallel",
                    **spec,
                )
            )
        self.made = count

    def look(self):
        """How many copies are bound, and whether the others never will be."""
        self.provision()
        self.pods = self.server.items(kinds.PODS, self.name, labelSelector="app=copy")
        refusals = [condition(each, "PodScheduled") for each in self.pods if "nodeName" not in each["spec"]]
        bound = len(self.pods) - len(refusals)
        if len(self.pods) == self.made and all(
            each and not PASSING.search(each["message"]) for each in refusals
        ):
            return bound, True
        return bound, any(
            HOPELESS.search(each["message"]) for each in self.server.items(kinds.EVENTS, self.name)
        )

    def provision(self):
        for claim in self.server.items(kinds.CLAIMS, self.name) if self.case.drawn != "devices" else ():
            meta, spec = claim["metadata"], claim["spec"]
            notes = meta.get("annotations", {})
            if (
                "volumeName" in spec
                or notes.get("volume.kubernetes.io/storage-provisioner") != self.case.driver
            ):
                continue
            zone = self.case.zones.get(notes.get("volume.kubernetes.io/selected-node"))
            zones = [zone] if zone and spec["accessModes"] == [make.RWO] else self.case.allowed_zones
            made = make.volume(
                f"made-{meta['uid']}",
                spec["resources"]["requests"]["storage"],
                self.name,
                *spec["accessModes"],
                at=make.nodes_with(ZONE, *zones),
                driver=self.case.driver,
                labels={"case": self.name},
                claim=(self.name, meta["name"], meta["uid"]),
            )
            with suppress(Rejected):  # it was made at the last look
                self.server.create(made)

    def clear(self):
        for resource in (kinds.STATEFUL_SETS, kinds.PODS, kinds.CLAIMS, kinds.DEVICE_CLAIMS, kinds.EVENTS):
            self.server.call("DELETE", resource.path(self.name), gracePeriodSeconds=0)
        for resource in (self.resources | {kinds.VOLUMES}) & kinds.CLUSTER_WIDE:
            self.server.call("DELETE", resource.path(), labelSelector=f"case={self.name}")

    @staticmethod
    def within(seconds, is_so):
        deadline = time.monotonic() + seconds
        while not (found := is_so()) and time.monotonic() < deadline:
            time.sleep(0.25)
        return found


def compare(server, seed):
    first = Trial(server, seed, 0)
    room = first.estimate(first.set_up())
    estimate, seen = room.free, {first.bind_copies(room.free)}
    first.clear()
    for favourite in range(len(first.case.zones)):
        if favourite >= 2 and estimate in seen:
            break
        steered = Trial(server, seed, favourite + 1, favourite)
        steered.set_up()
        seen.add(steered.bind_copies(estimate))
        steered.clear()
    if seen == {estimate}:
        return f"exact: {first.case.drawn}, {'some fit' if estimate else 'none fits'}"
    if len(seen) == 1 or estimate > max(seen):
        return f"WRONG: seed {seed} gave {room}, not {seen}"
    return "depends on order: " + (
        "at or below the lowest seen" if estimate <= min(seen) else "within the range seen"
    )


def test_the_estimate_is_what_kube_scheduler_binds(stage):
    server = stage.sandbox.api_server("storing", "--disable-admission-plugins=StorageObjectInUseProtection")
    server.wait_until_ready()
    stage.sandbox.controllers(server, CONTROLLERS, "--pvclaimbinder-sync-period=1s")
    stage.sandbox.kube_scheduler(server, PROFILES)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        verdicts = Counter(
            pool.map(lambda seed: compare(server, seed), range(FIRST_SEED, FIRST_SEED + CASES))
        )
    print(*(f"{count:4} {verdict}" for verdict, count in verdicts.most_common()), sep="\n")
    assert [verdict for verdict in verdicts if verdict.startswith("WRONG")] == []
