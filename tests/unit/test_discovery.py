import pytest

from berth_scheduler.api.cluster import Cluster
from berth_scheduler.estimators.discovery import Discovery

DISCOVERY = Discovery("estimator", "system", 10352)


def test_without_a_service_the_usual_names_are_tried():
    names = "estimator-m1.system.svc.cluster.local", "estimator-m1.system.svc"
    assert DISCOVERY.addresses(Cluster("m1"), {}) == tuple((name, 10352) for name in names)


@pytest.mark.parametrize(
    ("text", "address"),
    [("host", ("host", 10352)), ("host:9", ("host", 9)), ("[::1]", ("::1", 10352)), ("[::1]:9", ("::1", 9))],
)
def test_an_annotated_address(text, address):
    assert DISCOVERY.addresses(Cluster("m1", estimator_address=text), {}) == (address,)


@pytest.mark.parametrize("text", ["https://host", "host:port", ":9", "host:70000", "host/path"])
def test_a_bad_address_names_the_annotation(text):
    with pytest.raises(ValueError, match="estimator-address must be host or host:port"):
        DISCOVERY.addresses(Cluster("m1", estimator_address=text), {})
