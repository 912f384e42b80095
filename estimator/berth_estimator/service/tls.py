"""The server's certificate and client CA, read again for each new connection so that they can rotate."""

import ssl
from pathlib import Path

import grpc
import structlog

from berth_kube.service import StartupError
from berth_kube.tls import why_grpc_refuses

log = structlog.get_logger()


class ServerCertificates:
    def __init__(self, cert_file: str, key_file: str, client_ca_file: str) -> None:
        self._files = key_file, cert_file, client_ca_file
        self._contents: list[bytes] = []

    def credentials(self) -> grpc.ServerCredentials:
        try:
            first = self._read_if_changed()
        except OSError as error:
            raise StartupError(f"cannot load {', '.join(filter(None, self._files))}: {error}") from None
        assert first is not None
        return grpc.dynamic_ssl_server_credentials(first, self._refresh, bool(self._files[2]))  # type: ignore[arg-type]

    def _refresh(self) -> grpc.ServerCertificateConfiguration | None:
        try:
            return self._read_if_changed()
        except OSError as error:  # such as between the writes of a certificate and its key
            log.warning("keeping the old certificates", error=str(error))
            return None

    def _read_if_changed(self) -> grpc.ServerCertificateConfiguration | None:
        contents = [Path(file).read_bytes() if file else b"" for file in self._files]
        if contents == self._contents:
            return None
        key_file, cert_file, ca_file = self._files
        check = ssl.SSLContext(
            ssl.PROTOCOL_TLS_SERVER
        )  # gRPC accepts a bad pair, and then fails every handshake
        check.load_cert_chain(cert_file, key_file)
        if reason := why_grpc_refuses(contents[1]):
            raise OSError(reason)
        if ca_file:
            check.load_verify_locations(ca_file)
        self._contents = key, cert, ca = contents
        return grpc.ssl_server_certificate_configuration([(key, cert)], ca or None)
