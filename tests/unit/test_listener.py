"""Who may dial in, by real handshakes on loopback."""

import asyncio
from types import SimpleNamespace

import pytest
import trustme
from structlog.testing import capture_logs

from berth_estimator.service.dialler import Dialler
from berth_kube.grpc_tls import TlsFiles
from berth_kube.service import StartupError
from berth_proto import MAX_MESSAGE_BYTES
from berth_proto.client import berth
from berth_sandbox.process import free_port
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.estimators.dial import Dialer
from berth_scheduler.estimators.discovery import Discovery
from berth_scheduler.estimators.identity import cluster_of
from berth_scheduler.estimators.inbound import MAX_STREAMS
from berth_scheduler.estimators.links import Links
from berth_scheduler.estimators.listener import Listener
from tests.support.certificates import Certificate
from tests.support.dialling import Hub, agent, estimator_of
from tests.support.tunnel import Tunnel

CLUSTERS = {"edge": Cluster("edge", pulls=True), "pushed": Cluster("pushed")}


@pytest.fixture
async def hub(tmp_path):
    async def dial(cluster, subject, held=(), **options):
        if stream := await hub.dialler(hub.port, cluster, subject, **options).dial(held):
            streams.append(stream)
        return stream

    hub, streams = Hub(tmp_path), []
    hub.port, hub.dial, hub.identity = free_port(), dial, hub.issue("127.0.0.1", "hub.invalid")
    clusters, services = (SimpleNamespace(items=items, handlers=[]) for items in (CLUSTERS, {}))
    links = Links(clusters, services, Discovery("", "", 1, selector="none"), Dialer(30), listens=True)
    files = str(hub.identity), str(hub.identity), str(hub.ca_file)
    listener = Listener(("127.0.0.1", hub.port), files, CLUSTERS, links)
    task = asyncio.create_task(links.run())
    async with listener.listening():
        yield hub
        await asyncio.gather(*(each.close() for each in streams))
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


async def greeted(stream):
    return berth.Update.FromString(await stream.read()).cluster


@pytest.mark.parametrize(
    ("name", "kind"), [("edge", agent), ("edge", estimator_of), ("pushed", estimator_of)]
)
async def test_the_certificate_names_the_cluster(hub, name, kind):
    assert await greeted(await hub.dial(name, kind(name))) == name


@pytest.mark.parametrize(
    ("name", "subject", "complaint"),
    [
        ("edge", {"common_name": "system:admin", "organization_name": "system:masters"}, "subject must be"),
        ("edge", agent("edge") | {"organization_name": "berth:estimators"}, "subject must be"),
        (
            "edge",
            {"common_name": "berth:estimator:edge", "organization_name": "a,O=berth:estimators"},
            "subject must be",
        ),
        ("pushed", agent("pushed"), "not in Pull mode"),
        ("gone", agent("gone"), "no cluster 'gone'"),
        ("pushed", agent("edge"), "is for cluster edge"),
    ],
)
async def test_any_other_is_refused_and_logged_once(hub, name, subject, complaint):
    dialler = hub.dialler(hub.port, name, subject)
    with capture_logs() as logged:
        for _ in range(2):
            with pytest.raises(ConnectionError, match=f"PERMISSION_DENIED: .*{complaint}"):
                await dialler.dial([])
    [refusal] = [each for each in logged if each["event"] == "refusing an estimator"]
    assert complaint in refusal["error"] and subject["common_name"] in refusal["subject"]


def test_a_subject_with_two_names_speaks_for_neither():
    with pytest.raises(PermissionError):
        cluster_of("CN=berth:estimator:edge+CN=berth:estimator:pushed,O=berth:estimators", CLUSTERS)


async def test_each_end_trusts_only_its_ca_and_reads_it_for_each_connection(hub):
    stranger = trustme.CA()
    with pytest.raises(ConnectionError, match="UNAVAILABLE"):
        await hub.dial("edge", agent("edge") | {"ca": stranger})
    hub.issue("127.0.0.1", ca=stranger).replace(hub.identity)
    with pytest.raises(ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
        await hub.dial("edge", agent("edge"))
    stranger.cert_pem.write_to_path(hub.ca_file)
    assert await greeted(await hub.dial("edge", agent("edge") | {"ca": stranger})) == "edge"


async def test_a_replica_turns_away_whoever_holds_it_and_a_cluster_with_too_many(hub):
    first = await hub.dial("edge", agent("edge"))
    assert await hub.dial("edge", agent("edge"), held=["another", first.replica]) is None
    for _ in range(MAX_STREAMS - 1):
        await hub.dial("edge", agent("edge"))
    with pytest.raises(ConnectionError, match="RESOURCE_EXHAUSTED"):
        await greeted(await hub.dial("edge", agent("edge")))
    assert await greeted(await hub.dial("pushed", estimator_of("pushed"))) == "pushed"


@pytest.mark.parametrize(
    "report",
    [b"\xff", berth.Report(fired_wakeups=["x" * MAX_MESSAGE_BYTES]).SerializeToString()],
    ids=["garbled", "huge"],
)
async def test_a_bad_report_ends_its_stream_and_a_spare_takes_over(hub, report):
    await greeted(bad := await hub.dial("edge", agent("edge")))
    spare = await hub.dial("edge", agent("edge"))
    with pytest.raises(ConnectionError):
        await bad.write(report)
        await bad.read()
    assert await greeted(spare) == "edge"


async def test_it_dials_through_a_proxy(hub, monkeypatch):
    with Tunnel(hub.port) as tunnel:
        monkeypatch.setenv("HTTPS_PROXY", tunnel.url)
        monkeypatch.setenv("NO_PROXY", "other.invalid")
        assert await greeted(await hub.dial("edge", agent("edge"), host="hub.invalid")) == "edge"
    assert [each.split()[1] for each in tunnel.asked] == [f"hub.invalid:{hub.port}".encode()]


def test_a_key_that_cannot_work_is_refused_at_start(tmp_path):
    own = Certificate(tmp_path, "own", key="Ed25519")
    with pytest.raises(StartupError, match="cannot use Ed25519"):
        Dialler(("127.0.0.1", 1), TlsFiles(str(own.file), str(own.key_file), str(own.file)), "edge")
