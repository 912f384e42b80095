"""Karmada's webhook charges a FederatedResourceQuota for each write of a placement."""

from tests.support.objects import thing, workload


def test_a_burst_within_a_federated_quota_all_runs(fleet):
    fleet.nodes(m1=[64], m2=[64])
    fleet.run_estimators()
    limit = {"overall": {"cpu": "80"}}
    quota = fleet.plane.create(
        thing("policy.karmada.io/v1alpha1", "FederatedResourceQuota", "team", "default", spec=limit)
    )
    fleet.until(lambda: fleet.plane.get(quota).get("status", {}).get("overall"), "the quota to be enforced")
    burst = [fleet.deploy(workload(f"web-{number}")) for number in range(60)]
    for each in burst:
        fleet.until(lambda each=each: fleet.binding(each), "the bindings")
    fleet.summarised()
    fleet.run_scheduler()
    fleet.runs(None, 60, within=60)
