"""What must hold of every placement, on seeded random fleets."""

import itertools
import random
from collections import Counter

import pytest

from berth_scheduler.api.placement import Strategy
from berth_scheduler.placement.spread import first_broken, rules_of
from berth_scheduler.placement.webster import Ties, apportion
from tests.support.deciding import Fleet, as_binding, as_cluster, counts, settled
from tests.support.objects import AGGREGATED, DUPLICATED, DYNAMIC, binding, cluster, only, spread, static

DIVIDED = DYNAMIC, AGGREGATED, static(c0=3, c1=1, c2=1, c4=2)
TAINT = {"key": "maintenance", "effect": "NoSchedule"}


def random_clusters(rng, taints=0.15):
    return [
        cluster(
            f"c{number}",
            rng.choice([0, 1, 3, 8, 8, 20, 50]),
            region=f"r{rng.randrange(3)}",
            provider=f"p{rng.randrange(2)}",
            zones=rng.sample(["z0", "z1", "z2", "z3"], rng.choice([1, 1, 2])),
            labels={"rack": f"k{rng.randrange(3)}"},
            taints=[TAINT] * (rng.random() < taints),
        )
        for number in range(rng.randint(2, 7))
    ]


def random_spread(rng):
    fields = ["cluster", *rng.sample(["region", "zone", "provider", "rack"], rng.randrange(4))]
    return spread(
        **{by: (least := rng.randint(1, 3 - (by != "cluster")), least + rng.randrange(3)) for by in fields}
    )


def random_overflow(rng):
    names = rng.sample([f"c{n}" for n in range(7)], 7)
    tiers = [{"affinityName": f"t{n}", "clusterNames": names[2 * n : 2 * n + 2]} for n in range(3)]
    return {"clusterAffinities": [tiers[0] | {"overflowAffinities": tiers[1:]}]}


def random_cases(count, strategies=DIVIDED, options=lambda rng: {}):
    """A placed binding, and then a changed fleet and size."""
    for seed in range(count):
        rng = random.Random(seed)
        clusters, placement = random_clusters(rng), rng.choice(strategies)
        if rng.random() < 0.3:
            placement = placement | only(*(f"c{n}" for n in rng.sample(range(7), 4)))
        elif placement in (DYNAMIC, AGGREGATED) and rng.random() < 0.4:
            placement = placement | random_overflow(rng)
        if rng.random() < 0.4:
            placement = placement | random_spread(rng)
        new = as_binding(binding(f"w{seed}", rng.randint(1, 30), placement))
        fleet = Fleet(*clusters, options=(chosen := options(rng)))
        first = fleet.decide(new)
        yield fleet, new, first
        if first.reason == "Success":
            for each in clusters:
                each["status"]["resourceSummary"]["allocatable"]["cpu"] = str(rng.choice([0, 2, 9, 40]))
                each["spec"]["taints"] = [TAINT] * (rng.random() < 0.2)
            changed, fleet = (
                settled(new, first, replicas=rng.randint(1, 45)),
                Fleet(*clusters, options=chosen),
            )
            yield fleet, changed, fleet.decide(changed)


@pytest.fixture(scope="module")
def placements():
    found = [
        each for each in random_cases(1500) if each[2].reason == "Success" and each[2].targets is not None
    ]
    assert len(found) > 1000
    return found


def test_divided_counts_sum_to_replicas(placements):
    for _, asked, decision in placements:
        assert sum(counts(decision).values()) == asked.replicas, asked.name


def test_no_filtered_out_cluster_gains_a_replica(placements):
    for fleet, asked, decision in placements:
        for name, count in counts(decision).items():
            found = fleet.world.clusters[name]
            if found.taints or not asked.placement.could_choose(found):
                assert count <= asked.placed.get(name, 0), asked.name


def test_no_cluster_gains_more_than_its_room(placements):
    for fleet, asked, decision in placements:
        for name, count in counts(decision).items() if asked.placement.strategy.follows_room else ():
            assert count - asked.placed.get(name, 0) <= fleet.world.clusters[name].summary.free["cpu"] // 1000


def test_a_steady_scale_up_lowers_no_cluster_that_stays_selected(placements):
    grown = [each for each in placements if 0 < sum(each[1].placed.values()) < each[1].replicas]
    assert len(grown) > 200
    for _, asked, decision in grown:
        overflows = asked.placement.terms[0].overflow_affinities  # these go back to an earlier tier
        for name, count in (
            counts(decision).items() if asked.placement.strategy.follows_room and not overflows else ()
        ):
            assert count >= asked.placed.get(name, 0), asked.name


def test_deciding_again_changes_nothing(placements):
    copies = [each for each in random_cases(400, [DUPLICATED]) if each[2].reason == "Success"]
    for fleet, asked, decision in placements + copies:
        assert counts(fleet.decide(settled(asked, decision))) in (None, counts(decision)), asked.name


def test_deciding_again_changes_nothing_under_berths_annotations_whatever_room_there_is_by_then():
    def options(rng):
        return {"min_per_cluster": rng.choice([0, 1, 1, 2]), "require_room": rng.random() < 0.5}

    found = [
        each for each in random_cases(900, (*DIVIDED, DUPLICATED), options) if each[2].reason == "Success"
    ]
    assert len(found) > 400
    for fleet, asked, decision in found:
        done = settled(asked, decision) if decision.targets is not None else asked
        again = fleet.decide(done)
        assert counts(again) in (None, done.placed), asked.name
        if asked.placement.strategy is not Strategy.DUPLICATED:  # which gains a copy wherever one now fits
            assert counts(fleet.with_room(1000).decide(done)) in (None, done.placed), asked.name


def test_only_stuck_replicas_move_and_then_nothing_does(placements):
    moved = 0
    for number, (fleet, asked, decision) in enumerate(placements):
        if not asked.placement.strategy.follows_room:
            continue
        rng, before = random.Random(number), settled(asked, decision)
        name = rng.choice(list(before.placed))
        stuck = {name: rng.randint(1, before.placed[name])}
        if (after := counts(move := fleet.decide(before, stuck))) is not None:
            lost = Counter(before.placed) - Counter(after)
            assert (lost, sum(after.values())) == (stuck, asked.replicas), asked.name
            assert counts(fleet.decide(settled(before, move))) is None, asked.name
            moved += 1
    assert moved > 300


def test_the_fast_division_equals_webster_seat_by_seat():
    for seed in range(2000):
        rng = random.Random(seed)
        weights = {
            f"c{n}": rng.choice([1, 1, 2, 3, 5, 9, rng.randint(1, 1000)]) for n in range(rng.randint(1, 7))
        }
        ties, seats, won, left = Ties(f"uid-{seed}", {}), rng.randint(1, 120), dict.fromkeys(weights, 0), []
        for _ in range(seats):
            claims = {name: (weight / (2 * won[name] + 1), -won[name]) for name, weight in weights.items()}
            left = left or ties.in_order([name for name in claims if claims[name] == max(claims.values())])
            won[left.pop(0)] += 1
        assert apportion(seats, weights, ties) == won, seed


@pytest.mark.parametrize("strategy", [DUPLICATED, DYNAMIC], ids=["Duplicated", "Divided"])
def test_spread_finds_an_answer_whenever_brute_force_does(strategy):
    outcomes = Counter()
    for seed in range(1000):
        rng = random.Random(seed)
        clusters = [as_cluster(each) for each in random_clusters(rng, taints=0)]
        asked = as_binding(binding("web", rng.randint(1, 60), strategy | random_spread(rng)))
        rules, need = rules_of(asked.placement.spread_constraints), asked.replicas * (strategy is DYNAMIC)
        possible = any(
            not first_broken(rules, chosen)
            and sum(each.summary.free["cpu"] // 1000 for each in chosen) >= need
            for size in range(1, len(clusters) + 1)
            for chosen in itertools.combinations(clusters, size)
        )
        decision = Fleet(*clusters).decide(asked)
        assert (decision.reason == "Success") == possible, seed
        used = [each for each in clusters if each.name in (counts(decision) or ())]
        assert all(rule.count(used) <= rule.most for rule in rules), seed
        assert strategy is DYNAMIC or not possible or not first_broken(rules, used), seed
        outcomes[possible] += 1
    assert min(outcomes[True], outcomes[False]) > 100


def test_the_largest_size_is_divided_exactly():
    fleet = Fleet(cluster("a"), cluster("b"), cluster("c"))
    assert fleet.place(binding("web", 2**31 - 1, static(a=1, b=2, c=4))) == {
        "a": 306783378,
        "b": 613566756,
        "c": 1227133513,
    }


def test_ten_of_thirty_regions_are_chosen_within_the_search_budget():
    fleet = Fleet(*(cluster(f"c{n}", 10 + n, region=f"r{n % 30}") for n in range(90)))
    chosen = fleet.place(binding("web", 100, DYNAMIC | spread(cluster=(10, 20), region=(10, 10))))
    assert len({fleet.world.clusters[name].region for name in chosen}) == 10
