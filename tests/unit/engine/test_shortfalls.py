"""The index of waiting bindings."""

import random

from berth_scheduler.room.shortfalls import Shortfalls
from tests.support.objects import DYNAMIC, static
from tests.support.simulated import Plane


def test_it_finds_what_a_scan_finds():
    rng, needs = random.Random(0), {}
    index = Shortfalls(needs.__getitem__)

    def amounts():
        return {name: rng.randint(0, 9) for name in rng.sample("abc", rng.randint(0, 3))}

    for _ in range(3000):
        key = str(rng.randrange(30))
        index.remove(key)
        needs.pop(key, None)
        if rng.random() < 0.7:
            needs[key] = amounts()
            index.add(key)
        ceiling = amounts()
        fitting = [key for key, its in needs.items() if all(n <= ceiling.get(r, 0) for r, n in its.items())]
        assert sorted(index.within(ceiling)) == sorted(fitting)


def test_those_that_lack_much_do_not_delay_one_that_is_helped():
    plane = Plane(estimators=False, **{f"m{number}": 1 for number in range(50)})
    for number in range(400):
        plane.submit(f"huge-{number}", 10_000 + number, DYNAMIC)
    plane.submit("small", 103)
    plane.run()
    plane.cpus |= dict.fromkeys(plane.cpus, 2)
    plane.run(1).cpus["m0"] = 5
    assert sum(plane.run(1.5).placed("small").values()) == 103


def test_a_cluster_gets_the_largest_weight_that_names_or_selects_it():
    plane, placement = Plane(m1=99, m2=99, m3=99), static(m1=1, m2=5)
    weights = placement["replicaScheduling"]["weightPreference"]["staticWeightList"]
    weights += [{"targetCluster": {"exclude": ["m3"]}, "weight": 2}]
    weights += [{"targetCluster": {"clusterNames": ["m3"], "exclude": ["m3"]}, "weight": 9}]
    plane.submit("web", 7, placement)
    assert plane.run().placed("web") == {"m1": 2, "m2": 5}
