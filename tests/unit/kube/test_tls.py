"""Certificates that Go accepts work in real handshakes, or are refused by name."""

import asyncio
import json
import ssl
from contextlib import closing

import grpc
import pytest
from aiohttp import test_utils, web
from google.protobuf.empty_pb2 import Empty
from grpclib.const import Cardinality
from grpclib.exceptions import GRPCError, StreamTerminatedError
from structlog.testing import capture_logs

from berth_kube.client import ApiError, Client
from berth_kube.credentials import Kubeconfig
from berth_kube.grpc_tls import ServerCertificates
from berth_kube.service import StartupError
from berth_scheduler.estimators.dial import Dialer
from tests.support.certificates import Certificate


@pytest.fixture
def intermediates(tmp_path):
    """Two CAs under one root, which nobody is given."""
    root = Certificate(tmp_path, "root", is_ca=True)
    return [Certificate(tmp_path, name, root, is_ca=True) for name in ("ours", "theirs")]


def pair(certificate):
    return str(certificate.file), str(certificate.key_file)


async def connects(ca, server, client):
    """Whether a scheduler's call reaches an estimator, when both trust only `ca`."""
    estimator = grpc.aio.server()
    port = estimator.add_secure_port(
        "127.0.0.1:0", ServerCertificates(*pair(server), str(ca.file)).credentials()
    )
    await estimator.start()
    try:
        with closing(Dialer(3, str(ca.file), *pair(client)).channel(("127.0.0.1", port))) as channel:
            async with channel.request(
                "/no/Method", Cardinality.UNARY_UNARY, Empty, Empty, timeout=30
            ) as call:
                await call.send_message(Empty(), end=True)
                await call.recv_message()
    except GRPCError as answer:
        return answer.status.name == "UNIMPLEMENTED"
    except (OSError, StreamTerminatedError):
        return False
    finally:
        await estimator.stop(0)


async def test_an_intermediate_ca_anchors_trust_in_the_api_server(tmp_path, intermediates):
    async def greet(_):
        return web.Response(text="hello")

    async def ask(ca):
        cluster = {"server": f"https://127.0.0.1:{server.port}", "certificate-authority": str(ca.file)}
        contexts = [{"name": "c", "context": {"cluster": "c"}}]
        (path := tmp_path / "config").write_text(
            json.dumps({"clusters": [{"name": "c", "cluster": cluster}], "contexts": contexts})
        )
        async with Client(Kubeconfig(str(path), "c"), "test") as client:
            return await client.request("GET", "/")

    ours, theirs = intermediates
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*pair(Certificate(tmp_path, "server", ours)))
    await (server := test_utils.RawTestServer(greet)).start_server(ssl=tls)
    async with server:
        assert await ask(ours) == b"hello"
        with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
            await ask(theirs)


async def test_an_intermediate_ca_anchors_trust_between_scheduler_and_estimator(tmp_path, intermediates):
    ours, theirs = intermediates
    server, client = (Certificate(tmp_path, name, ours) for name in ("server", "client"))
    stranger = Certificate(tmp_path, "stranger", theirs)
    assert await connects(ours, server, client)
    assert not await connects(ours, stranger, client)
    assert not await connects(ours, server, stranger)


@pytest.mark.parametrize(("ca_key", "key"), [("Ed25519", "P-256"), ("P-521", "P-384"), ("RSA", "RSA")])
async def test_the_kinds_of_key_that_are_accepted_work(tmp_path, ca_key, key):
    ca = Certificate(tmp_path, "ca", key=ca_key, is_ca=True)
    both = Certificate(tmp_path, "both", ca, key=key)
    both.file.write_bytes(b"subject=both\n" + both.file.read_bytes() + ca.file.read_bytes())
    with capture_logs() as logged:
        assert await connects(ca, both, both)
    assert logged == []


@pytest.mark.parametrize("key", ["Ed25519", "P-521"])
def test_an_estimator_refuses_by_name_a_key_with_which_nobody_could_connect(tmp_path, intermediates, key):
    server = Certificate(tmp_path, "server", intermediates[0], key=key)
    with pytest.raises(StartupError, match=f"server.key: gRPC cannot use {key} keys, only RSA, P-256, P-384"):
        ServerCertificates(*pair(server), "").credentials()


@pytest.mark.parametrize("key", ["Ed25519", "P-521"])
async def test_a_scheduler_says_once_why_estimators_will_refuse_its_key(tmp_path, intermediates, key):
    ca = intermediates[0]
    server, client = Certificate(tmp_path, "server", ca), Certificate(tmp_path, "client", ca, key=key)
    with capture_logs() as logged:
        assert await asyncio.gather(*(connects(ca, server, client) for _ in range(2))) == [False, False]
    assert [key in each["error"] for each in logged] == [True]
