import sys

import pytest

from berth_contract.demand import Victim
from berth_contract.pools import NodePool
from berth_contract.room import Offer
from berth_estimator.cluster import cel, device_selectors
from berth_estimator.counting.reservations import Asker
from berth_estimator.filters import device_search
from tests.support.member_objects import deployed, name_of
from tests.support.members import FedMember
from tests.support.objects import ZONE, node, pod, template
from tests.support.storage_objects import (
    GPUS,
    asking,
    device,
    device_claim,
    device_class,
    device_template,
    from_template,
    gpus,
    nodes_with,
    resource_slice,
    sharing,
    wanting,
)

OWN = f'device.attributes["{GPUS}"]'
MEMORY = f'device.capacity["{GPUS}"].memory'
LARGE = f'{OWN}.model == "large"'
MIXED = [
    device("gpu-0", "80Gi", model="large", numa=0, firmware={"version": "1.10.0"}, ecc=True),
    device("gpu-1", "80Gi", model="large", numa=1, firmware={"version": "1.10.0-rc.10"}, ecc=True),
    device("gpu-2", "16Gi", model="small", numa=1, firmware={"version": "1.10.0-rc.9"}, ecc=False),
    device("gpu-3", "16Gi", model="small", numa=2, firmware={"version": "1.9.0+b"}, ecc=False),
]


def member(*objects):
    nodes = [node(name, 8, labels={ZONE: name[0]}) for name in ("a1", "a2", "b1")]
    return FedMember(*nodes, device_class(), *objects).listed()


def with_gpu(name="web", placed=0, of="gpu"):
    return asking(name, placed, resourceClaims=[from_template(of)])


def room(found, question=None):
    return found.estimate(question or with_gpu()).room()


@pytest.mark.parametrize(
    ("requests", "same", "count"),
    [
        ([wanting(1)], None, 4),
        ([wanting(3)], None, 1),
        ([wanting(33)], None, 0),
        ([wanting("all", LARGE)], None, 1),
        ([wanting("all", "false")], None, 0),
        ([[wanting(1, LARGE), wanting(2)]], None, 3),
        ([wanting(2)], f"{GPUS}/numa", 1),
        ([wanting(1)], f"{GPUS}/absent", 0),
        ([wanting(1, LARGE), wanting(1, f"!({LARGE})")], f"{GPUS}/numa", 1),
        ([wanting(2), wanting(2, LARGE)], None, 1),
        ([wanting(1), wanting(1, LARGE)], None, 1),
        ([wanting(1, f'{MEMORY} == quantity("81920Mi")')], None, 2),
        ([wanting(1, f'{MEMORY}.compareTo(quantity("17G")) > 0')], None, 4),
        ([wanting(1, f'{OWN}.firmware.isGreaterThan(semver("1.10.0-rc.9"))')], None, 2),
        ([wanting(1, f'{OWN}.firmware == semver("1.9.0") && !{OWN}.ecc')], None, 1),
        ([wanting(1, 'has(device.attributes["other.io"].model)')], None, 0),
        ([wanting(1, f'{OWN}["mod" + "el"] == "small"')], None, 2),
    ],
)
def test_copies_on_one_node(requests, same, count):
    found = room(member(resource_slice("a1", MIXED), device_template(*requests, same=same)))
    assert (found.free, found.not_judged) == (count, ())


def test_a_shared_pool_counts_once_and_only_as_far_as_its_nodes_have_room():
    in_a = resource_slice("fabric", gpus(10), nodeSelector=nodes_with(ZONE, "a"))
    found = member(in_a, resource_slice("a1", gpus(1)), resource_slice("b1", gpus(2)), device_template())
    assert room(found).free == 13
    found.put(pod("big", "a1", 8), pod("bigger", "a2", 5))
    assert room(found).free == 5


def test_only_the_newest_generation_of_a_pool_counts_and_allocations_outlast_it():
    old, new = (
        resource_slice("a1", gpus(4)),
        resource_slice("next", gpus(2), pool="a1", generation=2, nodeName="a1"),
    )
    found = member(device_claim("taken", has=["gpu-0"], on="a1"), old, device_template())
    counts = [room(found).free]
    for change, each in ((found.put, new), (found.delete, new), (found.delete, old)):
        change(each)
        counts.append(room(found).free)
    assert counts == [3, 1, 3, 0]


def test_a_tainted_device_is_not_offered():
    tainted = device("bad") | {"taints": [{"key": "broken", "effect": "NoSchedule"}]}
    assert room(member(resource_slice("a1", [*gpus(2), tainted]), device_template())).free == 2


def test_each_refusal_names_its_cause_and_ends_when_that_goes():
    found, asker = FedMember(node("a1")).listed(), Asker(verified=True)
    for cause, cure in (
        ("no ResourceClaimTemplate gpu", device_template()),
        ("no DeviceClass gpu", device_class()),
        ("no matching devices of class gpu", resource_slice("a1", gpus(2))),
    ):
        refusal, before = found.estimate(with_gpu()), found.changes(asker)
        assert (refusal.free, refusal.limit().cause) == (0, cause)
        found.put(cure)
        assert found.changes(asker) != before
    assert room(found).free == 2


def test_a_selector_that_fails_on_a_device_stops_its_own_pods_and_no_others():
    slices = resource_slice("a1", MIXED), resource_slice("a2", gpus(1))
    found = member(*slices, device_template(wanting(1, LARGE)), device_template(name="any"))
    assert (room(found).free, room(found).limit) == (
        0,
        "a device selector reads model, which some devices lack",
    )
    assert room(found, with_gpu(of="any")).free == 5
    found.put(node("a2", unschedulable=True))
    assert room(found).free == 2


@pytest.mark.parametrize(
    "wants",
    [
        wanting(1, "sets.contains([1], [1])"),
        wanting(1, "not ( cel"),
        wanting(1, "1 + 1"),
        wanting(1, " || ".join(["false"] * 2000)),
        wanting(1, 'cel.bind(a, "xx", a + a + a + a + a + a) == ""'),
        wanting(1, "{0}.all(a, {0}.all(b, {0}.all(c, true)))".format(list(range(30)))),
        wanting(1, adminAccess=True),
    ],
)
def test_what_cannot_be_evaluated_is_counted_as_karmada_would_and_named(wants):
    found = room(member(resource_slice("a1", MIXED), device_template(wants)))
    assert (found.free, len(found.not_judged)) == (24, 1)


@pytest.mark.parametrize(
    ("module", "limit"), [(device_selectors, "MAX_CPU_SECONDS"), (device_search, "MAX_STEPS")]
)
def test_work_past_its_bound_is_not_judged(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, -1)
    found = room(member(resource_slice("a1", MIXED), device_template(wanting("all"))))
    assert (found.free, len(found.not_judged)) == (24, 1)


def test_without_the_extra_a_selector_is_not_judged(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    cel._environment.cache_clear()
    found = room(member(resource_slice("a1", MIXED), device_template()))
    assert (found.free, found.not_judged) == (
        24,
        ("device selectors, since the extra `cel` is not installed",),
    )


@pytest.mark.parametrize("kind", ["classes", "templates", "claims", "slices"])
def test_a_kind_that_cannot_be_read_refuses_nothing(kind):
    objects = {
        "classes": device_class(),
        "templates": device_template(),
        "slices": resource_slice("a1", gpus(1)),
    }
    found = FedMember(node("a1"), *(each for name, each in objects.items() if name != kind)).listed()
    getattr(found.tables.devices, kind).readable = False
    assert (room(found).free, len(room(found).not_judged)) == (4, 1)


def test_copies_that_share_a_claim_follow_its_devices():
    slices = resource_slice("a1", gpus(1)), resource_slice("a2", gpus(1))
    found, question = (
        member(*slices, device_claim("one"), device_template()),
        asking(resourceClaims=[sharing("one")]),
    )
    assert room(found, question).free == 8
    found.reserve(question, 3)
    assert room(found, question._replace(workload="other")).free == 5
    assert room(found, with_gpu("third")).free == 1
    found.put(device_claim("one", has=["gpu-0"], on="a2"), pod("big", "a2", 2))
    assert room(found, question._replace(workload="other")).free == 3


def test_reservations_and_pending_pods_hold_the_very_devices_that_they_would_get():
    found = member(
        resource_slice("a1", MIXED), device_template(), device_template(wanting(1, LARGE), name="large")
    )
    found.reserve(with_gpu("first", of="large"), 1)
    assert (room(found).free, room(found, with_gpu(of="large")).free) == (3, 1)
    found.put(pod("waiting", resourceClaims=[from_template("large")]))
    assert (room(found).free, room(found, with_gpu(of="large")).free) == (2, 0)
    assert room(found, with_gpu("first", of="large")).free == 1
    assert room(found).minds & room(found, with_gpu(of="large")).minds


def test_a_reservation_whose_device_is_taken_finds_another():
    for taken in ("a1", "a2"):
        found = member(resource_slice("a1", gpus(1)), resource_slice("a2", gpus(1)), device_template())
        found.reserve(with_gpu("first"), 1)
        assert room(found).free == 1
        found.put(device_claim("real", has=["gpu-0"], on=taken))
        assert room(found).free == 0


@pytest.mark.parametrize("cpu", [1, 2], ids=["settled", "edited"])
def test_a_workloads_own_devices_do_not_count_against_it(cpu):
    *owners, one, two = deployed("web", "a1", "a1", pod_template=template(resourceClaims=[from_template()]))
    claims = [
        device_claim(f"c{n}", owner=each, has=[f"gpu-{n}"], on="a1") for n, each in enumerate((one, two))
    ]
    found = member(resource_slice("a1", gpus(3)), device_template(), *owners, one, two, *claims)
    answer = room(found, asking("web", 2, cpu=cpu, resourceClaims=[from_template()]))
    assert (answer.free, answer.unfit, room(found, with_gpu("other")).free) == (1, 0, 1)


def test_an_elastic_node_has_no_devices_of_its_own_but_reaches_shared_ones():
    found = FedMember(device_class(), device_template(), resource_slice("a1", gpus(9))).listed()
    found.set_pools((NodePool({"cpu": 4, "memory": "1Gi"}, 2),))
    assert room(found).elastic == 0
    found.put(resource_slice("fabric", gpus(3), allNodes=True))
    assert room(found).elastic == 3


def test_only_a_victim_that_has_a_device_is_offered_for_one():
    idle, busy = deployed("idle", "a1"), deployed("busy", "a1")
    claim = device_claim("its", owner=busy[-1], has=["gpu-0"], on="a1")
    found = member(resource_slice("a1", gpus(1)), device_template(), *idle, *busy, claim)
    victims = tuple(Victim(name_of(each[0]), 1, 0) for each in (idle, busy))
    assert room(found, with_gpu()._replace(victims=victims, wanted=1)).offers == (Offer(1, ((1, 1),)),)
