"""Which victims make room, whichever of their pods the member removes."""

import random
from itertools import combinations, product

import pytest

from berth_contract.demand import Victim
from berth_contract.room import Offer
from tests.support.member_objects import deployed
from tests.support.members import FedMember, question
from tests.support.objects import avoiding, node, pod, pod_term, quota, template


def offers(member, pod_template, wanted, ranks=(), **victims):
    listed = tuple(
        Victim(f"apps/Deployment/default/{name}", count, ranks[place] if ranks else 0)
        for place, (name, count) in enumerate(victims.items())
    )
    return member.estimate(question(pod_template)._replace(victims=listed, wanted=wanted)).offers


def test_four_small_victims_on_four_nodes_are_not_evicted_for_a_pod_that_needs_a_whole_node():
    nodes = [f"n{number}" for number in range(4)]
    others = [pod(f"other-{name}", name, cpu=3) for name in nodes]
    member = FedMember(*map(node, nodes), *others, *deployed("small", *nodes))
    assert offers(member, template(cpu=4), 1, small=4) == ()


def test_the_member_may_keep_one_pod_on_every_node():
    member = FedMember(node("n0", 2), node("n1", 2), *deployed("batch", "n0", "n0", "n1", "n1"))
    assert offers(member, template(cpu=2), 2, batch=4) == (Offer(1, ((0, 3),)), Offer(2, ((0, 4),)))


def test_a_higher_rank_is_taken_only_if_the_lower_are_not_enough():
    big = deployed("big", "n1", pod_template=template("big", cpu=2))
    member = FedMember(node("n0", 2), node("n1", 2), *deployed("small", "n0", "n0"), *big)
    assert offers(member, template(cpu=2), 1, (0, 1), small=2, big=1) == (Offer(1, ((0, 2),)),)
    assert offers(member, template(cpu=2), 1, (0, 0), small=2, big=1) == (Offer(1, ((1, 1),)),)


def test_a_workload_with_a_pending_pod_or_another_count_frees_nothing_for_sure():
    member = FedMember(node("n0", 2), *deployed("batch", "n0", "n0", None))
    assert offers(member, template(), 1, batch=3) == offers(member, template(), 1, batch=2) == ()


def test_nodes_that_the_pod_cannot_use_and_a_full_quota_get_no_offer():
    member = FedMember(node("n0", 1), *deployed("batch", "n0"))
    assert offers(member, template(nodeSelector={"disk": "ssd"}), 1, batch=1) == ()
    member.put(quota("q", {"pods": "1"}, {"pods": "1"}))
    assert offers(member, template(), 1, batch=1) == ()


def test_a_victim_that_is_in_the_way_by_anti_affinity_is_found():
    member = FedMember(node("n0", 8), *deployed("bystander", "n0"), *deployed("noisy", "n0", "n0"))
    shy = template(affinity=avoiding(pod_term("noisy")))
    assert offers(member, shy, 1, bystander=1, noisy=2) == (Offer(1, ((1, 2),)),)
    assert member.fits(shy) == 0


class SmallFleet:
    """Judged by trying every choice of pods."""

    def __init__(self, rng):
        self.free = {f"n{number}": rng.randint(3, 8) for number in range(rng.randint(2, 4))}
        found = [node(name, cpu) for name, cpu in self.free.items()]
        self.victims, self.cpu, self.wanted = [], rng.randint(1, 5), rng.randint(1, 3)
        for number in range(rng.randint(2, 5)):
            cpu, nodes = rng.randint(1, 3), []
            for name in rng.choices(list(self.free), k=rng.randint(1, 4)):
                if self.free[name] >= cpu:
                    self.free[name] -= cpu
                    nodes.append(name)
            if nodes:
                self.victims.append((f"v{number}", cpu, nodes))
                found += deployed(f"v{number}", *nodes, pod_template=template(f"v{number}", cpu))
        self.member = FedMember(*found)

    def sure_gain(self, counts):
        def fit(choices):
            free = dict(self.free)
            for (_, cpu, _), nodes in zip(self.victims, choices, strict=False):
                for name in nodes:
                    free[name] += cpu
            return sum(each // self.cpu for each in free.values())

        ways = (set(combinations(sorted(each[2]), n)) for each, n in zip(self.victims, counts, strict=True))
        return min(map(fit, product(*ways))) - fit(())

    def fewest(self, room):
        every = sorted(product(*(range(len(nodes) + 1) for _, _, nodes in self.victims)), key=sum)
        return next((sum(counts) for counts in every if self.sure_gain(counts) >= room), None)


@pytest.mark.parametrize("seed", range(2))
def test_victims_are_enough_none_can_be_spared_and_they_are_close_to_the_fewest(seed):
    rng, ratios = random.Random(seed), []
    for fleet in (SmallFleet(rng) for _ in range(150)):
        listed = {name: len(nodes) for name, _, nodes in fleet.victims}
        made = offers(fleet.member, template(cpu=fleet.cpu), fleet.wanted, **listed)
        assert max((each.room for each in made), default=0) == min(
            fleet.wanted, fleet.sure_gain(listed.values())
        )
        for offer in made:
            counts = [dict(offer.taken).get(place, 0) for place in range(len(listed))]
            assert fleet.sure_gain(counts) >= offer.room
            for place, _ in offer.taken:
                assert fleet.sure_gain([n - (at == place) for at, n in enumerate(counts)]) < offer.room
            ratios.append(sum(counts) / fleet.fewest(offer.room))
    assert len(ratios) > 150
    assert sum(ratios) / len(ratios) < 1.02
