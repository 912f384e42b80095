"""Objects captured from a running Karmada v1.18.2 and one of its members."""

import json

from berth_cli.detector import Detector
from berth_cli.inputs.files import read_files
from berth_cli.inputs.snapshot import Snapshot
from berth_kube.model import ObjectReference
from berth_scheduler.api.placement import Strategy
from tests.support.deciding import Fleet, as_binding, as_cluster
from tests.support.members import FedMember
from tests.support.objects import DATA

FOLDER = DATA / "real-objects"
REAL = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}


def test_all_are_read():
    assert len(read_files([str(FOLDER)])) == len(REAL) == 9


def test_a_binding_through_its_life():
    names = "1-before-scheduling", "2-scheduled", "3-aggregated-status"
    new, scheduled, running = (as_binding(REAL[f"binding-{name}"]) for name in names)
    assert new.belongs_to("default-scheduler")
    assert (new.policy, new.placement.strategy, new.targets) == ("default/dyn", Strategy.DYNAMIC, ())
    assert scheduled.applied_placement == scheduled.placement.text
    assert sum(scheduled.placed.values()) == scheduled.replicas == 6
    progress = {name: (each.ready, each.existing) for name, each in running.progress.items()}
    assert progress == {"m1": (3, 3), "m2": (3, 3)}


def test_a_cluster_is_placed_on():
    found = as_cluster(REAL["cluster-m2"])
    assert ("apps/v1", "Deployment") in found.apis
    assert found.summary.modelled == {"cpu", "memory"}
    assert Fleet(found).decide(as_binding(REAL["binding-1-before-scheduling"])).trials[0].candidates


def test_a_member_pod_is_traced_to_the_workload_in_the_control_plane():
    member = FedMember(*(REAL[f"member-{kind}"] for kind in ("pod", "replicaset", "deployment")))
    assert (
        member.tables.owners.count_pods(ObjectReference("apps/v1", "Deployment", "default", "web").identity)
        == 1
    )


def test_a_member_pod_runs_under_the_template_in_the_control_plane():
    member = FedMember(*(REAL[f"member-{kind}"] for kind in ("pod", "replicaset", "deployment")))
    room = member.ask(REAL["karmada-deployment"]["spec"]["template"], "apps/Deployment/default/web").room()
    assert (room.free, room.not_judged) == (1, ())  # there is no node, so that is its own pod


def test_plan_makes_the_binding_that_karmada_made():
    snapshot = Snapshot()
    for manifest in read_files(
        [str(FOLDER / name) for name in ("karmada-deployment.json", "propagationpolicy.json")]
    ):
        snapshot.add(manifest)
    detector, [workload] = Detector(snapshot.policies), snapshot.defined.templates.values()
    ours = detector.binding(workload, detector.policy_for(workload), None, is_interpreted=False)
    theirs = as_binding(REAL["binding-1-before-scheduling"])
    for field in ("key", "policy", "placement", "replicas", "requirements"):
        assert getattr(ours, field) == getattr(theirs, field)
