import random

from berth_contract.packing import Component, count_sets


def one_by_one(free, components, most):
    for sets in range(most):
        for replicas, columns, amounts, nodes in components:
            needs = dict(zip(columns, amounts, strict=True))
            for _ in range(replicas):
                fitting = [free[node] for node in nodes if all(free[node][c] >= n for c, n in needs.items())]
                if not fitting:
                    return sets
                for column, amount in needs.items():
                    fitting[0][column] -= amount
    return most


def test_packing_in_bulk_equals_first_fit_one_replica_at_a_time():
    rng = random.Random(0)
    for _ in range(2000):
        free = [[rng.randint(-2, 120) for _ in range(3)] for _ in range(5)]
        components = []
        for _ in range(rng.randint(1, 3)):
            columns, nodes = rng.sample(range(3), rng.randint(1, 3)), rng.sample(range(5), rng.randint(1, 5))
            components.append(
                Component(rng.randint(1, 4), columns, [rng.randint(1, 6) for _ in columns], nodes)
            )
        most = rng.choice([5, 1000])
        assert count_sets([*map(list, free)], components, most) == one_by_one(free, components, most)


def test_vast_room_is_counted_in_bulk_and_no_resource_borrows_from_another():
    free = [[2**52, 2**31, 0], [2**52, 5, 2**52]]
    small, large = Component(3, [0, 1], [1, 1], [0, 1]), Component(1, [2], [2**20], [0, 1])
    assert count_sets(free, [small, large], 2**31 - 1) == (2**31 + 5) // 3
    assert count_sets(free, [small, large._replace(amounts=[2**63 - 1])], 10) == 0
    assert count_sets([], [small._replace(nodes=[])], 10) == 0
