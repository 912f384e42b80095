"""Opens a channel to an estimator. Certificates are read at each dial, so they can rotate."""

import ssl
from dataclasses import dataclass

from grpclib.client import Channel

from berth_kube.probes import Address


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
        if self.cert_file:
            context.load_cert_chain(self.cert_file, self.key_file)
        return context
