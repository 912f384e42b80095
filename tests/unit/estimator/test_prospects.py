"""The index of waiters, against counting for each of them."""

import random

from berth_contract.pools import decode_pools
from berth_estimator.counting.prospects import Prospects
from berth_estimator.counting.reservations import Asker
from tests.support.members import FedMember, question
from tests.support.objects import container, node, pod, template

GPU = "example.com/gpu"
DEDICATED = {"key": "dedicated", "effect": "NoSchedule"}


def any_node(rng, name):
    made = node(
        name, rng.randint(1, 8), labels={"pool": rng.choice("ab")}, taints=[DEDICATED] * rng.randint(0, 1)
    )
    made["status"]["allocatable"][GPU] = str(rng.randint(0, 2))
    return made


def any_question(rng):
    return question(
        template(
            containers=[container(rng.randint(1, 4), extra={GPU: "1"} if rng.random() < 0.3 else {})],
            nodeSelector=rng.choice([{}, {"pool": "a"}, {"pool": "b"}]),
            tolerations=rng.choice([[], [{"operator": "Exists"}]]),
        )
    )


class World:
    def __init__(self, seed):
        self.rng, self.member, self.prospects = random.Random(seed), FedMember(), Prospects()
        self.asker, self.waiting, self.objects, self.seen = Asker(verified=True), {}, {}, None
        pools = '[{"allocatable": {"cpu": "4", "memory": "64Gi"}, "maxNodes": 2, "labels": {"pool": "c"}}]'
        self.member.set_pools(decode_pools(pools if seed % 2 else "[]"), self.asker)

    def change(self):
        rng, member = self.rng, self.member
        name, kind = str(rng.randrange(90)), rng.choice(["node", "pod", "pod", "waiter"])
        if kind == "waiter":
            self.prospects.remove(name)
            if not self.waiting.pop(name, None) or rng.random() < 0.5:
                self.waiting[name] = asked, count = any_question(rng), rng.randint(1, 12)
                self.prospects.add(name, asked.demand, count)
        elif (kind, name) in self.objects and rng.random() < 0.5:
            member.delete(self.objects.pop((kind, name)))
        else:
            made = (
                any_node(rng, name)
                if kind == "node"
                else pod(name, str(rng.randrange(90)), cpu=rng.randint(1, 4))
            )
            member.put(self.objects.setdefault((kind, name), made) | made)

    def room(self, asked):
        found = self.member.estimate(asked, self.asker)
        return found.free + found.elastic

    def update(self, in_each_pause):
        self.member.settle(self.asker)
        seen, self.seen = self.seen, self.member.changes(self.asker)[1]
        for _ in self.prospects.update(lambda: self.member.view(self.asker), nodes_changed=seen != self.seen):
            in_each_pause()


def test_exactly_those_that_fit_are_near_whatever_changes_during_its_pauses():
    fitting = cramped = 0
    for seed in range(8):
        world = World(seed)
        for _ in range(20):
            for _ in range(world.rng.randint(1, 10)):
                world.change()
            world.update(world.change)
            world.update(lambda: None)
            fit = {name for name, (asked, count) in world.waiting.items() if world.room(asked) >= count}
            assert set(world.prospects.near()) == fit, f"seed {seed}"
            fitting, cramped = fitting + len(fit), cramped + len(world.waiting) - len(fit)
    assert min(fitting, cramped) > 500
