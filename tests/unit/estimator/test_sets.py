"""Sets on many nodes are packed in bulk. First-fit is the yardstick."""

import random
from statistics import mean

import numpy as np

from berth_contract.demand import Demand, Part, Question
from berth_estimator.counting import bulk_sets, sets
from berth_estimator.counting.bulk_sets import Pods, pack_in_bulk
from berth_kube.pods import PodTemplate
from tests.support.members import FedMember
from tests.support.objects import ZONE, node, read, template


def random_case(rng, nodes):
    cpus, used = rng.choice([[4], [8, 16], [32, 48, 64]]), rng.choice([0, 0.3, 0.9])
    sizes = [rng.choice(cpus) * 1000 for _ in range(nodes)]
    free = {
        name: np.array([int(size * per_cpu * (1 - used * rng.random())) for size in sizes])
        for name, per_cpu in (("cpu", 1), ("memory", 4))
    }
    components = []
    for _ in range(rng.randint(2, 4)):
        requests = {"cpu": rng.randrange(100, 2000), "memory": rng.randrange(128, 8000)}
        room, share = (
            np.min([free[name] // n for name, n in requests.items()], axis=0),
            rng.choice([1, 1, 0.5]),
        )
        components.append(Pods(rng.randint(1, 4), requests, room * [rng.random() < share for _ in sizes]))
    return free, components, min(int(each.room.sum()) // each.replicas for each in components)


def test_the_count_in_bulk_is_near_that_of_first_fit():
    rng = random.Random(0)
    cases = [random_case(rng, 200) for _ in range(100)]
    shares = [pack_in_bulk(*case) / sets._first_fit(*case) for case in cases]
    assert min(shares) > 0.8
    assert mean(shares) > 0.99


def test_every_count_in_bulk_has_a_packing_that_overdraws_no_node():
    rng = random.Random(1)
    for _ in range(100):
        free, components, most = random_case(rng, 60)
        count, packed = pack_in_bulk(free, components, most), False
        for in_order, tiers in bulk_sets._ways(components):
            left, short = dict(free), False
            for each, tier_of in zip(in_order, [*tiers, tiers[0]], strict=True):
                placed = bulk_sets._evenly(count * each.replicas, bulk_sets._room(each, left), tier_of)
                short |= placed.sum() < count * each.replicas
                left = {name: left[name] - placed * each.requests[name] for name in left}
                assert ((placed >= 0) & (placed <= each.room)).all()
            assert all((column >= 0).all() for column in left.values())
            packed |= not short
        assert packed


def test_components_keep_out_of_the_zones_that_others_need():
    count = 3 * (sets.MAX_FIRST_FIT_NODES // 3 + 1)
    zones = [{"a": "y"}, {"a": "y", "b": "y"}, {"b": "y"}]
    member = FedMember(*(node(f"n{n}", 4, labels={ZONE: f"z{n % 3}"} | zones[n % 3]) for n in range(count)))
    parts = [Part(1, read(template(cpu=1, nodeSelector={key: "y"}), PodTemplate)) for key in "ab"]
    found = member.estimate(Question(Demand("default", tuple(parts))))
    assert 2 * count * (1 - bulk_sets.PRECISION) <= found.free <= 2 * count
