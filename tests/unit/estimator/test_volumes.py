import pytest

from berth_contract.demand import Demand, Part, Question
from berth_estimator.counting import ordinals
from berth_estimator.counting.reservations import Asker
from tests.support.member_objects import deployed, limit_range, pods_of, with_meta
from tests.support.members import FedMember
from tests.support.objects import HOSTNAME, ZONE, node, pod, quota, template, workload
from tests.support.storage_objects import (
    DISKS,
    NO_PROVISIONER,
    RWO,
    RWOP,
    RWX,
    asking,
    attachment,
    bound_claim,
    claim_template,
    csi_driver,
    csi_node,
    ephemeral,
    mounted,
    nodes_with,
    on_host,
    storage_capacity,
    storage_class,
    volume,
    volume_claim,
)

HOSTS = {"a1": 4, "a2": 6, "b1": 8}
ALL = sum(HOSTS.values())
LOCAL = storage_class(provisioner=NO_PROVISIONER)
REPORTING = storage_class(), csi_driver(reports_capacity=True)
SCRATCH, SHARED = asking(volumes=[ephemeral()]), asking(volumes=[mounted("data")])
STATEFUL = asking("db", templates=[claim_template()])


def member(*objects):
    nodes = [node(name, cpu, labels={ZONE: name[0]}) for name, cpu in HOSTS.items()]
    return FedMember(*objects, *nodes).listed()


def room(found, question):
    return found.estimate(question).room()


def other(question):
    return question._replace(workload=f"{question.workload}-too")


def disks(host, *sizes, **options):
    return [
        volume(f"{host}-{number}", size, at=on_host(host), **options) for number, size in enumerate(sizes)
    ]


def limits(count):
    return [storage_class(), *(csi_node(name, count) for name in HOSTS)]


IN_B = {"at": nodes_with(ZONE, "b")}
COUNTS = {
    "a volume's node affinity": (bound_claim("data", RWX, **IN_B), SHARED, 8),
    "a volume's zone label": (bound_claim("data", RWX, labels={ZONE: "a__c"}), SHARED, 10),
    "the old zone label": (
        bound_claim("data", labels={"failure-domain.beta.kubernetes.io/zone": "b"}),
        SHARED,
        8,
    ),
    "one pod": (bound_claim("data", RWOP), SHARED, 1),
    "one pod, there already": (
        [*bound_claim("data", RWOP), pod("p", "a1", volumes=[mounted("data")])],
        SHARED,
        0,
    ),
    "one node, the poorest": ([csi_driver(), *bound_claim("data", driver=DISKS)], SHARED, 4),
    "one node, that of its user": (
        [csi_driver(), *bound_claim("data", driver=DISKS), pod("p", "b1", volumes=[mounted("data")])],
        SHARED,
        7,
    ),
    "nothing to attach": ([csi_driver(attaches=False), *bound_claim("data", driver=DISKS)], SHARED, ALL),
    "allowed topologies": ([storage_class(within={ZONE: ["a"]})], SCRATCH, 10),
    "the default class": (
        [storage_class(within={ZONE: ["b"]}, default=True)],
        asking(volumes=[ephemeral(of=None)]),
        8,
    ),
    "no class": ([storage_class(default=True)], asking(volumes=[ephemeral(of="")]), 0),
    "a selected node": (
        [
            storage_class(),
            volume_claim("data", mode=RWX, annotations={"volume.kubernetes.io/selected-node": "a2"}),
        ],
        SHARED,
        6,
    ),
    "local volumes": ([LOCAL, *disks("a1", "1Gi", "2Gi", "1Mi"), *disks("b1", "1Gi", mode=RWX)], STATEFUL, 2),
    "two claims each": (
        [LOCAL, *disks("a1", "1Gi", "9Gi", "9Gi", "9Gi"), *disks("b1", "1Gi", "1Gi")],
        asking(volumes=[ephemeral("9Gi", name="big"), ephemeral()]),
        2,
    ),
    "a small claim takes the only volume of a fussy one": (
        [LOCAL, volume("x", "2Gi", labels={"disk": "ssd"}), volume("y", "3Gi")],
        asking(
            volumes=[ephemeral(), ephemeral("2Gi", name="ssd", selector={"matchLabels": {"disk": "ssd"}})]
        ),
        0,
    ),
    "volumes of a class that is only a name": ([volume("x"), volume("y")], SCRATCH, 2),
    "a released volume": ([LOCAL, volume("x") | {"status": {"phase": "Released"}}], SCRATCH, 0),
    "volumes, then a provisioner": ([storage_class(within={ZONE: ["b"]}), *disks("a1", "1Gi")], SCRATCH, 9),
    "attach limits": ([*limits(3), attachment("gone", "a1")], SCRATCH, 8),
    "a shared volume attaches once": (
        [*limits(3), *bound_claim("data", RWX, driver=DISKS), pod("p", "a1", volumes=[mounted("data")])],
        asking(volumes=[mounted("data"), ephemeral()]),
        6,
    ),
    "capacity adds up": ([*REPORTING, storage_capacity("a", "3500Mi", {ZONE: "a"})], SCRATCH, 3),
    "the largest volume": ([*REPORTING, storage_capacity("a", "1Ti", {}, largest="1Mi")], SCRATCH, 0),
    "capacity that the driver does not report": (
        [storage_class(), storage_capacity("a", "0", {})],
        SCRATCH,
        ALL,
    ),
    "quota": (
        [storage_class(), quota("q", {"requests.storage": "5Gi"}, {"requests.storage": "2Gi"})],
        STATEFUL,
        3,
    ),
    "quota of the default class": (
        [
            storage_class(default=True),
            quota("q", {"fast.storageclass.storage.k8s.io/persistentvolumeclaims": "2"}),
        ],
        asking(volumes=[ephemeral(of=None)]),
        2,
    ),
    "a claim that exists needs no quota": (
        [storage_class(), quota("q", {"persistentvolumeclaims": "1"}), *bound_claim("data-db-0")],
        STATEFUL,
        2,
    ),
    "a LimitRange": (
        [storage_class(), limit_range("PersistentVolumeClaim", min={"storage": "2Gi"})],
        SCRATCH,
        0,
    ),
    "a claim template replaces a volume": (
        [storage_class()],
        asking("db", templates=[claim_template()], volumes=[mounted("data")]),
        ALL,
    ),
    "an ordinal whose volume is out of reach ends the count": (
        [storage_class(), *bound_claim("data-db-2", at=on_host("gone"))],
        STATEFUL,
        2,
    ),
    "ordinals start higher": (
        [storage_class(), *bound_claim("data-db-2", at=on_host("gone"))],
        asking("db", templates=[claim_template()], first=3),
        ALL,
    ),
    "volumes kept for ordinals": (
        [LOCAL, *(volume(f"v{n}", at=on_host("a1"), claim=("default", f"data-db-{n}")) for n in range(6))],
        STATEFUL,
        4,
    ),
    "a claim that is to come": (
        [storage_class(within={ZONE: ["b"]})],
        asking(volumes=[mounted("data")], coming=[volume_claim("data", mode=RWX)]),
        8,
    ),
    "the member's own claim wins": (
        bound_claim("data", RWX, at=on_host("a1")),
        asking(volumes=[mounted("data")], coming=[volume_claim("data", of="absent")]),
        4,
    ),
}


@pytest.mark.parametrize(("objects", "question", "count"), COUNTS.values(), ids=COUNTS)
def test_counts(objects, question, count):
    found = member(*objects)
    assert room(found, question).free == count
    found.delete(*objects)
    found.put(*reversed(objects))
    assert room(found, question).free == count


def test_each_refusal_names_its_cause_and_ends_when_that_goes():
    found, asker = member(), Asker(verified=True)
    for cause, cure in (
        ("no PersistentVolumeClaim data", [volume_claim("data", mode=RWX)]),
        ("no StorageClass fast", [LOCAL]),
        ("no free volume of 1Gi in class fast", REPORTING),
        ("under 1Gi of storage capacity in class fast", [storage_capacity("all", "1Gi", {})]),
    ):
        refusal, before = found.estimate(SHARED), found.changes(asker)
        assert (refusal.free, refusal.limit().cause) == (0, cause)
        found.put(*cure)
        assert found.changes(asker) != before
    assert room(found, SHARED).free == ALL


@pytest.mark.parametrize(
    ("kind", "objects", "question"),
    [
        ("PersistentVolumeClaim", [], SHARED),
        ("PersistentVolumeClaim", [], STATEFUL),
        ("PersistentVolume", [volume_claim("data", volumeName="x")], SHARED),
        ("PersistentVolume", [LOCAL], SCRATCH),
        ("StorageClass", [], SCRATCH),
        ("CSIDriver", [storage_class()], SCRATCH),
        ("CSINode", [storage_class()], SCRATCH),
        ("CSIStorageCapacity", REPORTING, SCRATCH),
        ("", [], asking(volumes=[mounted("data")], coming=None)),
    ],
)
def test_what_cannot_be_read_refuses_nothing_and_is_named(kind, objects, question):
    found = member(*objects)
    for source in found.sources:
        source.readable = source.resource.kind != kind
    assert (room(found, question).free, len(room(found, question).not_judged)) == (ALL, 1)


def test_a_claim_that_is_being_deleted_is_no_use():
    found = member(storage_class(), with_meta(volume_claim("data"), deletionTimestamp="2026-01-01T00:00:00Z"))
    assert room(found, SHARED).limit == "PersistentVolumeClaim data is being deleted"


HELD = {
    "local volumes": [LOCAL, *disks("a1", "1Gi", "1Gi", "1Gi"), *disks("b1", "1Gi", "2Gi", "1Gi")],
    "zonal volumes": [LOCAL, *(volume(f"v{number}", at=nodes_with(ZONE, "a")) for number in range(6))],
    "attachments": limits(2),
    "capacity": [
        *REPORTING,
        storage_capacity("a", "4Gi", {ZONE: "a"}),
        storage_capacity("b", "2Gi", {HOSTNAME: "b1"}),
    ],
}


@pytest.mark.parametrize("objects", HELD.values(), ids=HELD)
def test_reservations_and_pending_pods_hold_storage(objects):
    found = member(*objects)
    assert room(found, STATEFUL).minds & room(found, SCRATCH).minds
    found.reserve(STATEFUL, 3)
    assert (room(found, SCRATCH).free, room(found, STATEFUL).free) == (3, 6)
    waiting = [pod("one", volumes=[ephemeral()]), pod("two", volumes=[mounted("its")]), volume_claim("its")]
    found.put(*waiting)
    assert room(found, SCRATCH).free == 1
    found.reserve(STATEFUL, 0)
    found.delete(*waiting)
    assert room(found, SCRATCH).free == 6


def test_a_reservation_holds_quota_once_for_a_claim_that_its_pods_share():
    found = member(storage_class(), quota("q", {"requests.storage": "3Gi"}))
    question = asking("first", volumes=[mounted("data")], coming=[volume_claim("data", "2Gi", mode=RWX)])
    found.reserve(question, 5)
    assert (room(found, SCRATCH).free, room(found, other(question)).free) == (1, ALL - 5)
    rival = asking(volumes=[mounted("more")], coming=[volume_claim("more", "2Gi")])
    assert (room(found, rival).free, room(found, rival).limit) == (0, "quota q: requests.storage")


@pytest.mark.parametrize(("mode", "left"), [(RWOP, 0), (RWO, 3)])
def test_a_reservation_holds_a_claim_that_is_for_one_pod_or_one_node(mode, left):
    found = member(csi_driver(), *bound_claim("data", mode, driver=DISKS))
    found.reserve(SHARED, 1)
    assert room(found, other(SHARED)).free == left


def test_a_reservation_whose_volume_is_taken_finds_another():
    for taken in ("a1", "b1"):
        found = member(LOCAL, *disks("a1", "1Gi"), *disks("b1", "1Gi"))
        found.reserve(STATEFUL, 1)
        assert room(found, SCRATCH).free == 1
        found.put(*disks(taken, "1Gi", claim=("default", "real")))
        assert room(found, SCRATCH).free == 0


@pytest.mark.parametrize("cpu", [1, 2], ids=["settled", "edited"])
def test_a_statefulsets_own_volumes_do_not_count_against_it(cpu):
    owner = workload("db", 2, kind="StatefulSet")
    pods = [pods_of(owner, "a1", first=n, volumes=[mounted(f"data-db-{n}")])[0] for n in range(2)]
    claims = [
        each for n in range(2) for each in bound_claim(f"data-db-{n}", RWOP, at=on_host("a1"), driver=DISKS)
    ]
    spent = quota("q", {"persistentvolumeclaims": "3"}, {"persistentvolumeclaims": "2"})
    found = member(*limits(2), LOCAL, owner, *pods, *claims, *disks("b1", "1Gi", "1Gi"), spent)
    answer = room(found, asking("db", 2, cpu=cpu, templates=[claim_template()]))
    assert (answer.free, answer.unfit) == (1, 0)


@pytest.mark.parametrize("cpu", [1, 2], ids=["settled", "edited"])
def test_a_deployments_own_claims_do_not_count_against_it(cpu):
    volumes = [mounted("data"), ephemeral()]
    *owners, running = deployed("web", "a1", pod_template=template(volumes=volumes))
    scratch = bound_claim("web-1-0-scratch", owner=running, driver=DISKS)
    full = [*limits(2), *REPORTING, storage_capacity("all", "0", {}, largest="0")]
    found = member(*full, *owners, running, *scratch, *bound_claim("data", RWOP, driver=DISKS))
    answer = room(found, asking("web", 1, cpu=cpu, volumes=volumes))
    assert (answer.free, answer.unfit) == (0, 0)


def test_very_many_retained_claims_are_not_judged(monkeypatch):
    monkeypatch.setattr(ordinals, "MAX_SINGLED_OUT", 2)
    found = room(member(LOCAL, *(each for n in range(3) for each in bound_claim(f"data-db-{n}"))), STATEFUL)
    assert (found.free, len(found.not_judged)) == (ALL, 1)


def test_a_claim_of_a_nonsensical_size_fails_only_its_own_question():
    found = member(storage_class(), quota("q", {"requests.storage": "3Gi"}))
    found._on_fault = lambda error: None
    for nonsense in (
        asking("bad", volumes=[ephemeral("much")]),
        asking("bad", volumes=[mounted("data")], coming=[volume_claim("data", "-1")]),
    ):
        found.reserve(nonsense, 1)
        assert room(found, SCRATCH).free == 3
        assert room(found, nonsense).limit.startswith("cannot be counted: storage")


def test_components_that_each_want_volumes_are_not_judged_together():
    (part,) = SCRATCH.demand.parts
    found = room(member(storage_class()), Question(Demand("default", (part, Part(2, part.template)))))
    assert (found.free, found.not_judged) == (6, ("whether components compete for volumes or devices",))
