"""Where Python's and gRPC's TLS differ from Go's, for which a cluster's certificates were made."""

import os
import re
import ssl

_CERTIFICATE = re.compile(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", re.DOTALL)
#: The DER bytes that announce each kind of public key. The standard library cannot parse a certificate.
_KEY_KINDS = {
    "RSA": "06092a864886f70d010101",
    "P-256": "06082a8648ce3d030107",
    "P-384": "06052b81040022",
    "P-521": "06052b81040023",
    "Ed25519": "302a300506032b6570",
}
_GRPC_KEY_KINDS = ("RSA", "P-256", "P-384")


def verify_as_go_does(context: ssl.SSLContext) -> None:
    """Any trusted certificate ends a chain, be it a root or not, and old CAs need no newer extensions."""
    context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT


def configure_grpc() -> None:
    """Call before grpcio is imported, which is when it reads these."""
    # It has no setting for the lowest TLS version. Leaving TLS 1.2 only a cipher that needs
    # a pre-shared key, which we never have, makes it 1.3.
    os.environ.setdefault("GRPC_SSL_CIPHER_SUITES", "ECDHE-PSK-CHACHA20-POLY1305")
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")


def why_grpc_refuses(chain: bytes) -> str:
    """gRPC's server fails every handshake in which either side has another kind of key. A CA may have any."""
    leaf = _CERTIFICATE.search(chain.decode("latin-1"))
    if not leaf:
        return ""
    der = ssl.PEM_cert_to_DER_cert(leaf[0])
    kind = next((name for name, sign in _KEY_KINDS.items() if bytes.fromhex(sign) in der), "such")
    return (
        "" if kind in _GRPC_KEY_KINDS else f"gRPC cannot use {kind} keys, only {', '.join(_GRPC_KEY_KINDS)}"
    )
