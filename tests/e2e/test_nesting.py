"""An object nested deeper than Python recurses, in a real API server."""

import json

import urllib3

from berth_sandbox.api import path_of
from berth_sandbox.process import wait_for
from tests.support.fake_api import encode, nested
from tests.support.objects import binding, cluster, condition, placed


def test_a_binding_with_a_deeply_nested_status_is_placed_from_a_list_and_from_a_watch(stage):
    plane, headers = stage.plane, {"Authorization": f"Bearer {stage.sandbox.token}"}
    pool = stage.enter_context(urllib3.PoolManager(ca_certs=str(stage.sandbox.ca_file)))
    web = plane.create(binding("web", 2))
    plane.create(cluster("a"))

    def call(method, subresource="", body=None):
        """`json` can neither write nor read this binding, so the stage's own client is no use."""
        url = plane.url + path_of(web) + subresource
        content = {"Content-Type": "application/merge-patch+json"}
        response = pool.request(method, url, body=body and encode(body), headers=headers | content)
        assert response.status == 200, response.data[:500]
        return json.loads(response.data.replace(b'{"a":[', b"").replace(b"1" + b"]}" * 1000, b"1"))

    stage.callback(call, "DELETE")
    report = {"clusterName": "a", "status": {"deep": nested(2000)}}
    call("PATCH", "/status", {"status": {"aggregatedStatus": [report]}})
    stage.scheduler()
    wait_for(lambda: condition(call("GET")).get("status") == "True")
    call("PATCH", body={"spec": {"replicas": 3}})
    wait_for(lambda: placed(call("GET")) == {"a": 3})
