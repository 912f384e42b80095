"""Binding in bulk, against binding one copy at a time in every possible order."""

import random

import numpy as np
import pytest

from berth_estimator.counting import wide
from berth_estimator.counting.domains import fill
from berth_estimator.counting.laps import Budget
from berth_estimator.filters.cap import Cap


def cap(domain_of, held, skew=1, compared=None):
    compared = None if compared is None else np.array(compared)
    return Cap("", "", np.array(domain_of), np.array(held), skew, compared)


def random_case(rng):
    room = [rng.choice([0, 1, 3, 8, 20]) for _ in range(rng.randint(2, 4))]
    caps = []
    for _ in range(rng.randint(2, 3)):
        domain_of = [rng.randint(1, rng.choice([2, 4])) for _ in room]
        if rng.random() < 0.15:
            caps.append(cap([each * (rng.random() < 0.8) for each in domain_of], [0] * 5))
        else:
            held = [0, *(rng.choice([0, 0, 0, 1, 2, 7, 12]) for _ in range(4))]
            caps.append(cap(domain_of, held, rng.randint(1, 3), sorted(set(domain_of))))
    return room, caps


def every_ending(room, caps):
    rules = [
        (each.domain_of.tolist(), each.held.tolist(), each.skew, each.compared is not None) for each in caps
    ]

    def may_take(placed):
        nodes = {node for node, copies in enumerate(placed) if copies < room[node]}
        for domain_of, before, skew, spreads in rules:
            held = list(before)
            for domain, copies in zip(domain_of, placed, strict=True):
                held[domain] += copies
            level = min(held[domain] for domain in domain_of) if spreads else 0
            nodes = {node for node in nodes if not domain_of[node] or held[domain_of[node]] < level + skew}
        return nodes

    endings, states = set(), {(0,) * len(room)}
    while states:
        choices = {placed: may_take(placed) for placed in states}
        endings |= {placed for placed, nodes in choices.items() if not nodes}
        states = {(*p[:node], p[node] + 1, *p[node + 1 :]) for p, nodes in choices.items() for node in nodes}
    return endings


@pytest.mark.parametrize("seed", range(10))
def test_the_result_is_where_some_order_of_binding_ends(seed):
    rng = random.Random(seed)
    for _ in range(200):
        room, caps = random_case(rng)
        assert tuple(fill(np.array(room), caps).tolist()) in every_ending(room, caps), (room, caps)


def test_a_full_domain_that_is_far_ahead_still_ends_the_climb():
    by_pool, by_zone = cap([1, 2], [0, 0, 100], 1, [1, 2]), cap([1, 1], [0, 100], 1, [1])
    assert fill(np.array([1000, 0]), [by_pool, by_zone]).tolist() == [101, 0]


def test_a_zone_that_the_pod_may_not_use_does_not_slow_the_count():
    by_zone, by_kind = cap([1, 1, 2, 2, 3], [0] * 4, 1, [1, 2]), cap([1, 2, 1, 2, 1], [0] * 3, 1, [1, 2])
    assert fill(np.array([10**6] * 4 + [0]), [by_zone, by_kind]).sum() >= 2 * 10**6


def test_one_for_each_node_under_two_crossing_spreads_reaches_most_nodes():
    nodes = np.arange(3000)
    by_zone, by_kind = cap(nodes % 3 + 1, [0] * 4, 1, [1, 2, 3]), cap(nodes % 2 + 1, [0] * 3, 1, [1, 2])
    assert fill(np.full(3000, 50), [cap(nodes + 1, [0] * 3001), by_zone, by_kind]).sum() >= 1000


def spread(domain_of, skew=1):
    return cap(domain_of + 1, [0] * (domain_of.max() + 2), skew, np.unique(domain_of + 1))


@pytest.mark.parametrize(
    ("nodes", "zones", "stuck_at"),
    # Once the nodes of one zone and kind have a copy each, an order can leave only that pair allowed.
    [(6000, 3, 3 * 1000 + 5), (6000, 5, 5 * 600 + 9), (4000, 4, 4 * 500 + 3)],
)
def test_spreading_by_zone_node_and_kind_stops_where_an_unlucky_order_does(nodes, zones, stuck_at):
    each = np.arange(nodes)
    caps = [spread(each % zones), spread(each), spread(each // zones % 2)]
    assert fill(np.full(nodes, 100), caps).sum() == stuck_at


def test_crossing_spreads_that_no_order_can_stop_fill_every_node():
    each = np.arange(4000)
    assert fill(np.full(4000, 10**6), [spread(each % 2), spread(each), spread(each // 2 % 2)]).min() == 10**6


def test_a_zone_without_one_kind_of_node_can_stop_the_copies_at_once():
    zone, kind = np.array([0, 0, 1, 1, 2]), np.array([0, 1, 0, 1, 0])
    assert fill(np.full(5, 1000), [spread(zone), spread(kind)]).sum() == 5


def test_a_limit_on_all_copies_is_reached_under_a_spread_whatever_its_size():
    each = np.arange(3000)
    at_most = cap(each * 0 + 1, [0, -100_000], skew=0)
    assert fill(np.full(3000, 50), [spread(each % 3), at_most]).sum() == 100_000


def test_the_count_is_seldom_above_that_of_the_unluckiest_order():
    rng, above = random.Random(10), 0
    for _ in range(500):
        room, caps = random_case(rng)
        above += fill(np.array(room), caps).sum() > min(map(sum, every_ending(room, caps)))
    assert above <= 1


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_for_wide_spreads_is_never_above_any_order(seed, monkeypatch):
    monkeypatch.setattr(wide, "DENSE", 0)
    rng, bounded = random.Random(seed), 0
    for _ in range(200):
        room, (widest, *others) = random_case(rng)
        if (sure := wide._in_any_order(np.array(room), widest, others)) is not None:
            bounded += sure.any()
            assert (sure <= room).all()
            assert sure.sum() <= min(map(sum, every_ending(room, [widest, *others])))
    assert bounded > 20


def test_binding_in_rounds_ends_where_some_order_does():
    rng = random.Random(0)
    for _ in range(400):
        room, caps = random_case(rng)
        placed = wide._in_rounds(np.array(room), caps, Budget())
        assert tuple(placed.tolist()) in every_ending(room, caps), (room, caps)


@pytest.mark.parametrize(("in_one_rack", "count"), [(0, 299), (1000, 300 * 1001 - 1)])
def test_hundreds_of_racks_across_zones_stop_at_the_poorest_pair_whatever_the_count(in_one_rack, count):
    each, room = np.arange(900), np.full(900, 5000)
    room[0] = in_one_rack
    assert fill(room, [spread(each % 3), spread(each // 3)]).sum() == count


def test_racks_within_zones_are_not_taken_to_cross_them():
    each = np.arange(2000)
    caps = [spread(each % 100), spread(each % 2), spread(each // 100 % 2)]
    assert fill(np.full(2000, 10), caps).sum() >= 100 * 100
