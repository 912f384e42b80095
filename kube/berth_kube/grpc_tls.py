"""Certificates for grpcio, read again for each new connection so that they can rotate."""

import ssl
from pathlib import Path
from typing import NamedTuple

import grpc
import structlog

from berth_kube.service import StartupError
from berth_kube.tls import why_grpc_refuses

log = structlog.get_logger()


class TlsFiles(NamedTuple):
    cert: str
    key: str
    ca: str

    def __str__(self) -> str:
        return ", ".join(filter(None, self))

    def read(self) -> list[bytes]:
        return [Path(file).read_bytes() if file else b"" for file in self]

    def check(self) -> None:
        """Raises OSError. gRPC accepts a bad pair, and then fails every handshake."""
        parser = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        parser.load_cert_chain(self.cert, self.key)
        if reason := why_grpc_refuses(Path(self.cert).read_bytes()):
            raise OSError(reason)
        if self.ca:
            parser.load_verify_locations(self.ca)

    def check_at_start(self) -> None:
        try:
            self.check()
        except OSError as error:
            raise StartupError(f"cannot load {self}: {error}") from None


class ServerCertificates:
    def __init__(self, cert_file: str, key_file: str, client_ca_file: str) -> None:
        self._files = TlsFiles(cert_file, key_file, client_ca_file)
        self._contents: list[bytes] = []

    def credentials(self) -> grpc.ServerCredentials:
        self._files.check_at_start()
        first = self._configuration(self._files.read())
        return grpc.dynamic_ssl_server_credentials(first, self._refresh, bool(self._files.ca))  # type: ignore[arg-type]

    def _refresh(self) -> grpc.ServerCertificateConfiguration | None:
        try:
            if (contents := self._files.read()) == self._contents:
                return None
            self._files.check()
        except OSError as error:  # such as between the writes of a certificate and its key
            log.warning("keeping the old certificates", error=str(error))
            return None
        return self._configuration(contents)

    def _configuration(self, contents: list[bytes]) -> grpc.ServerCertificateConfiguration:
        self._contents = cert, key, ca = contents
        return grpc.ssl_server_certificate_configuration([(key, cert)], ca or None)
