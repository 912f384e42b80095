"""Pods listed in protobuf, and the days on which they cannot be. On virtual time."""

import asyncio
import json

import msgspec.inspect as types
import pytest
from google.protobuf.json_format import ParseDict

from berth_estimator.cluster.pods import pod_record
from berth_estimator.service.pod_lists import read_pods
from berth_kube import kinds
from berth_kube.client import JSON, ApiError
from berth_kube.informer import Informer
from berth_kube.pods import Pod
from berth_proto.generated import pods_pb2 as wire
from tests.support.fake_api import FakeApi, FakeClient, seconds_until

pytestmark = pytest.mark.looptime
PODS = kinds.PODS.path()


def field(number, content):
    size, length = len(content), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def encoded(name, version=1, cpu="1", created=True):
    resources = {"requests": [{"key": "cpu", "value": {"string": cpu}}]}
    meta = {"name": name, "namespace": "ns"} | ({"creationTimestamp": {"seconds": 9}} if created else {})
    known = ParseDict({"metadata": meta, "spec": {"containers": [{"resources": resources}]}}, wire.Pod())
    rest = field(1, field(6, str(version).encode())) + field(2, field(10, b"n1" if cpu[0] != "?" else b""))
    return known.SerializeToString() + rest + field(15, b"not read" * 30)


def listed(*pods, version=2, next_page=b""):
    meta = field(1, field(2, str(version).encode()) + field(3, next_page))
    body = meta + b"".join(field(2, each) for each in pods)
    return b"k8s\0" + field(1, b"type") + field(2, body) + field(3, b"") + field(4, b"")


class Streaming(FakeClient):
    """Its JSON has one pod, `json`. Its protobuf is `body`, in chunks of `size`, and then `error`."""

    def __init__(self, body, size=100, error=None):
        super().__init__(FakeApi())
        self.body, self.size, self.error, self.asked = body, size, error, []
        self.api.put(PODS, "json")

    async def chunks(self, path, params, idle, accept):
        if accept == JSON:
            yield await self.send("GET", path, params=params)
            return
        self.asked.append(params)
        yield b""
        for at in range(0, len(self.body), self.size):
            yield self.body[at : at + self.size]
        if self.error:
            raise self.error


@pytest.fixture
async def synced():
    tasks = []

    async def start(client):
        informer = Informer(client, kinds.PODS, Pod, pod_record, read_protobuf=read_pods)
        tasks.append(asyncio.create_task(informer.run()))
        await asyncio.wait_for(informer.synced.wait(), 5)
        return informer

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.mark.parametrize("size", [1, 7, 300, 10**6])
async def test_a_list_is_the_same_however_it_is_cut(synced, size):
    informer = await synced(Streaming(listed(*(encoded(f"p{n}", cpu=str(n)) for n in (1, 2, 3))), size))
    assert {key: pod.requests["cpu"] for key, pod in informer.items.items()} == {
        f"ns/p{n}": 1000 * n for n in (1, 2, 3)
    }


async def test_an_empty_list_has_its_version(synced):
    informer = await synced(Streaming(listed(version=2)))
    assert (informer.items, informer.version) == ({}, "2")


async def test_an_unreadable_pod_affects_no_other(synced):
    informer = await synced(Streaming(listed(encoded("a"), encoded("spoilt", cpu="?"), encoded("b"))))
    assert list(informer.items) == ["ns/a", "ns/b"]


TWO = encoded("a"), encoded("b")


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (b"", ApiError(406, "NotAcceptable", "")),
        (b"", ApiError(504, "Timeout", "too large resource version")),
        (b"", None),
        (json.dumps({"items": []}).encode(), None),
        (listed(*TWO)[:-50], None),
        (listed(*TWO)[:-50], ApiError(0, "Unreachable", "timed out")),
        (listed(*TWO, next_page=b"more"), None),
        (listed(encoded("a", created=False), encoded("b")), None),
        (listed(*TWO, b"\xff"), None),
        (listed(encoded("a"), encoded("bb").replace(b"bb", b"\xff\xff")), None),
    ],
    ids=["406", "504", "empty", "JSON", "short", "silent", "paged", "a gap", "garbled", "not UTF-8"],
)
async def test_json_takes_over_and_leaves_nothing_of_the_attempt(synced, body, error):
    assert list((await synced(Streaming(body, error=error))).items) == ["json"]


async def test_a_relist_is_no_older_than_what_was_seen_and_changes_only_the_difference(synced, monkeypatch):
    monkeypatch.setattr("berth_kube.lister.PAGE_SIZE", 2)
    client = Streaming(listed(encoded("stays"), encoded("changes"), encoded("goes"), version=2))
    informer, api, changed = await synced(client), client.api, []
    seen = api.put(PODS, "watched")["metadata"]["resourceVersion"]
    await asyncio.sleep(2)
    informer.handlers.append(lambda key, *_: changed.append(key))
    api.put("/api/v1/others", "elsewhere")
    client.body = listed(encoded("stays"), encoded("changes", 4, "2"), version=api.version)
    api.compact()
    api.cut_watches()
    await seconds_until(lambda: informer.version == str(api.version))
    assert client.asked[1] == {"resourceVersion": seen, "resourceVersionMatch": "NotOlderThan"}
    assert sorted(changed) == ["ns/changes", "ns/goes", "watched"]


def lacking(model, message, path=""):
    """The fields of a model that a message has not."""
    if isinstance(model, types.UnionType):
        return [each for option in model.types for each in lacking(option, message, path)]
    if isinstance(model, types.VarTupleType):
        return lacking(model.item_type, message, path)
    is_whole = message in (None, wire.Label.DESCRIPTOR, wire.Amount.DESCRIPTOR)  # unparsed, or a map
    if is_whole or not isinstance(model, types.StructType):
        return []
    fields, found = dict(message.fields_by_name), []
    if "volumeSource" in fields:
        fields |= wire.VolumeSource.DESCRIPTOR.fields_by_name
    for each in model.fields:
        known, name = fields.get(each.encode_name), f"{path}.{each.name}"
        found += lacking(each.type, known.message_type, name) if known else [name]
    return found


def test_every_field_of_the_model_is_in_the_messages_unless_no_record_depends_on_it():
    def fields(text, under):
        return {f".{under}.{name}" for name in text.split()}

    never = fields("uid resource_version generation annotations", "metadata") | {".status.conditions.message"}
    assert set(lacking(types.type_info(Pod), wire.Pod.DESCRIPTOR)) == never
    once_bound = (
        fields("name creation_timestamp", "metadata")
        | fields("node_name node_selector tolerations topology_spread_constraints volumes.name", "spec")
        | fields("priority_class_name runtime_class_name scheduler_name active_deadline_seconds", "spec")
        | fields("scheduling_gates resource_claims affinity.node_affinity affinity.pod_affinity", "spec")
        | fields("status last_transition_time", "status.conditions")
    )
    assert set(lacking(types.type_info(Pod), wire.BoundPod.DESCRIPTOR)) == never | once_bound
