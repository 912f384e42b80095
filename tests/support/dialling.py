"""Certificates and flags for estimators that dial out, and one address for several schedulers."""

import itertools

import trustme

from berth_contract import REVISION
from berth_estimator.service.dialler import Dialler
from berth_kube.grpc_tls import TlsFiles
from berth_proto.client import berth
from berth_sandbox.process import free_port, is_listening
from tests.support.relay import Relay


def agent(cluster):
    return {"common_name": f"system:karmada:agent:{cluster}", "organization_name": "system:karmada:agents"}


def estimator_of(cluster):
    return {"common_name": f"berth:estimator:{cluster}", "organization_name": "berth:estimators"}


def report_on(update, free=7, stuck=2):
    return berth.Report(
        serial=update.serial,
        applied=update.serial,
        revision=REVISION,
        answers=[berth.Answer(free=free) for _ in update.questions],
        stuck_answers=[berth.StuckAnswer(count=stuck) for _ in update.stuck_questions],
    )


class Balancer(Relay):
    """Each connection goes to the next of `ports` that is open, as with a Service."""

    def __init__(self):
        self.ports, self._turns = [], itertools.count()
        super().__init__(free_port())

    @property
    def target_port(self):
        ports = [each for each in self.ports if is_listening(each)] or [self._nowhere]
        return ports[next(self._turns) % len(ports)]

    @target_port.setter
    def target_port(self, port):
        self._nowhere = port


class Hub:
    """Its CA is an intermediate, and nobody is given the root."""

    def __init__(self, folder):
        self.ca, self.ca_file = trustme.CA().create_child_ca(), folder / "ca.crt"
        self.ca.cert_pem.write_to_path(self.ca_file)
        self._paths = (folder / f"identity-{number}.pem" for number in itertools.count())

    def issue(self, *hosts, ca=None, **subject):
        """A key and its certificate, in one file."""
        path = next(self._paths)
        issued = (ca or self.ca).issue_cert(*hosts or ["client.invalid"], **subject)
        issued.private_key_and_cert_chain_pem.write_to_path(path)
        return path

    def dialler(self, port, cluster, subject, host="127.0.0.1"):
        identity = str(self.issue(**subject))
        return Dialler((host, port), TlsFiles(identity, identity, str(self.ca_file)), cluster)

    def scheduler_flags(self, port):
        identity = self.issue("127.0.0.1")
        return [
            f"--estimator-listen-address=127.0.0.1:{port}",
            f"--estimator-listen-cert-file={identity}",
            f"--estimator-listen-key-file={identity}",
            f"--estimator-listen-client-ca-file={self.ca_file}",
        ]

    def estimator_flags(self, port, subject):
        identity = self.issue(**subject)
        return [
            f"--scheduler-address=127.0.0.1:{port}",
            f"--scheduler-ca-file={self.ca_file}",
            f"--scheduler-cert-file={identity}",
            f"--scheduler-key-file={identity}",
        ]
