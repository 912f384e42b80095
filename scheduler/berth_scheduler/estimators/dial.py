"""Opens a channel to an estimator. Certificates are read at each dial, so they can rotate."""

import ssl
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import structlog
from grpclib.client import Channel

from berth_kube.probes import Address
from berth_kube.tls import verify_as_go_does, why_grpc_refuses

log = structlog.get_logger()


@dataclass(frozen=True)
class Dialer:
    timeout: float
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    skip_verify: bool = False

    def channel(self, address: Address) -> Channel:
        return Channel(*address, ssl=self.tls_context())

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.ca_file and not self.skip_verify:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["h2"])
        if self.skip_verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        else:
            context.load_verify_locations(self.ca_file)
            verify_as_go_does(context)
        if self.cert_file:
            context.load_cert_chain(self.cert_file, self.key_file)
            _warn_if_unusable(self.cert_file, Path(self.cert_file).read_bytes())
        return context


@lru_cache(maxsize=1)
def _warn_if_unusable(file: str, chain: bytes) -> None:
    """Not an error, since Karmada's estimators accept any kind of key."""
    if reason := why_grpc_refuses(chain):
        log.warning("Berth's estimators will refuse this client certificate", file=file, error=reason)
