"""What is kept from one count to the next, to be quick, never changes an answer."""

import random

import numpy as np
import pytest

from berth_estimator.cluster.nodes import CEILING
from berth_estimator.filters.spare import Spare
from berth_estimator.service.requests import MAX_RULES, replicas_question
from berth_kube.quantity import HUGE
from berth_kube.selectors import Toleration
from berth_proto.server import karmada
from tests.support import wire
from tests.support.members import FedMember, question
from tests.support.objects import container, node, pod, template


def test_copies_are_exact_for_amounts_of_any_size():
    rng = random.Random(1)

    def near_a_round_number(bits):
        return (rng.randint(1, 9) << rng.randrange(bits)) + rng.choice([-1, 0, 0, 1])

    for _ in range(300):
        bits = rng.randint(1, 49)
        free = [near_a_round_number(bits) for _ in range(rng.randrange(6))]
        free += rng.sample([0, -1, -CEILING, 2**32 - 1, 2**32, CEILING], rng.randrange(2))
        spare = Spare(np.array(free, np.int64), np.zeros(len(free), np.int64))
        for amount in (1, 2**32, HUGE, *(max(1, near_a_round_number(bits + 2)) for _ in range(20))):
            assert spare.copies(amount).tolist() == [max(0, each) // amount for each in free]


def test_a_count_past_32_bits_does_not_wrap_around():
    member = FedMember(*(node(f"n{number}", pods=2**30) for number in range(4)))
    assert member.ask(template(cpu=None)).fits[0].count == 2**32


def test_each_change_shows_in_the_next_answer():
    member, on_ssd = FedMember(node("a", labels={"disk": "ssd"})), template(nodeSelector={"disk": "ssd"})
    steps = [
        (lambda: member.put(node("b")), 4),
        (lambda: member.put(node("b", labels={"disk": "ssd"})), 8),
        (lambda: member.put(pod("p", "a")), 7),
        (lambda: member.reserve(question(on_ssd, "apps/Deployment/default/web"), 2), 5),
        (lambda: member.reserve(question(on_ssd, "apps/Deployment/default/web"), 0), 7),
        (lambda: member.put(*(node(f"n{number}", labels={"disk": "ssd"}) for number in range(9))), 43),
        (lambda: member.delete(node("b")), 39),
    ]
    assert member.fits(on_ssd) == 4
    for change, expected in steps:
        change()
        assert member.fits(on_ssd) == expected


def test_a_resource_that_no_node_has_is_not_remembered():
    member = FedMember(node("n"))
    found = member.ask(template(containers=[container(extra={"example.com/unheard-of": "1"})]))
    assert (found.free, set(found.fits[0].view._spare)) == (0, {"pods"})


@pytest.mark.parametrize("tolerations", [1, MAX_RULES - 1])
def test_a_node_claim_that_was_read_before_still_counts_towards_the_limit_on_rules(tolerations):
    def read(resources):
        asking = container(extra={f"example.com/r{number}": "1" for number in range(resources)})
        spec = {"containers": [asking], "tolerations": [{"key": "k", "operator": "Exists"}] * tolerations}
        return replicas_question(karmada.ReplicasRequest.FromString(wire.replicas_request("m1", spec)))

    ((shape, _),) = read(MAX_RULES - tolerations).demand.shapes
    assert shape.spec.tolerations == (Toleration("k", "Exists"),) * tolerations
    with pytest.raises(ValueError, match=f"more than {MAX_RULES} rules"):
        read(MAX_RULES - tolerations + 1)
