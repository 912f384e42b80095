"""For each write, Karmada's webhook charges every FederatedResourceQuota in turn, and refunds none."""

from tests.support.objects import thing, workload


def test_a_burst_within_two_federated_quotas_all_runs(fleet):
    fleet.nodes(m1=[64], m2=[64])
    fleet.run_estimators()
    for number in range(
        2
    ):  # a write that loses the race for the second has already been charged to the first
        kind, limit = ("policy.karmada.io/v1alpha1", "FederatedResourceQuota"), {"overall": {"cpu": "80"}}
        quota = fleet.plane.create(thing(*kind, f"quota-{number}", "default", spec=limit))
        fleet.until(lambda quota=quota: "overall" in fleet.plane.get(quota).get("status", {}), "the quota")
    burst = [fleet.deploy(workload(f"web-{number}")) for number in range(60)]
    for each in burst:
        fleet.until(lambda each=each: fleet.binding(each), "the bindings")
    fleet.summarised()
    fleet.run_scheduler()
    fleet.runs(None, 60, within=60)
