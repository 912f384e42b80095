"""A CA, with certificates for an estimator and a scheduler."""

import grpc
import trustme

from tests.support import wire
from tests.support.objects import template


class Pki:
    def __init__(self, folder):
        self.folder = folder
        self.rotate()

    def rotate(self):
        self.ca = trustme.CA()
        self.ca.cert_pem.write_to_path(self.folder / "ca.crt")
        for side in ("server", "client"):
            issued = self.ca.issue_cert("127.0.0.1")
            issued.cert_chain_pems[0].write_to_path(self.folder / f"{side}.crt")
            issued.private_key_pem.write_to_path(self.folder / f"{side}.key")

    def estimator_flags(self):
        names = {"auth-cert": "server.crt", "auth-key": "server.key", "client-ca": "ca.crt"}
        return [f"--grpc-{flag}-file={self.folder / file}" for flag, file in names.items()]

    def scheduler_flags(self, *wanted):
        names = {"ca": "ca.crt", "cert": "client.crt", "key": "client.key"}
        return [f"--scheduler-estimator-{flag}-file={self.folder / names[flag]}" for flag in wanted or names]

    def credentials(self, issuer):
        issued = issuer and issuer.issue_cert("client")
        pair = (issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()) if issued else ()
        return grpc.ssl_channel_credentials(self.ca.cert_pem.bytes(), *pair)

    def call(self, port, issuer):
        caller = wire.Caller(port, self.credentials(issuer))
        with caller.channel:
            return caller(wire.replicas_request("m1", template()["spec"]))
