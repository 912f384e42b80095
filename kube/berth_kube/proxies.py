"""Which HTTP proxy leads to a server. NO_PROXY is read as kubectl reads it, which is not as urllib does."""

import ipaddress
import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

_ALWAYS_DIRECT = ("127.0.0.0/8", "::1")
_WITH_PORT = re.compile(r"(?:\[(.*)\]|([^:]*)):(\d+)")


def proxy_from_environment(server: str) -> str | None:
    url = urlsplit(server)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    proxy = _variable(f"{url.scheme}_proxy")
    rules = [*_ALWAYS_DIRECT, *_variable("no_proxy").lower().split(",")]
    if not proxy or host == "localhost" or any(_exempts(rule.strip(), host, port) for rule in rules):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _exempts(rule: str, host: str, port: int) -> bool:
    """An address, a range, or a domain and its subdomains (after `.` or `*.`, only those)."""
    if rule == "*":
        return True
    if parts := _WITH_PORT.fullmatch(rule):
        if int(parts[3]) != port:
            return False
        rule = parts[1] or parts[2] or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        if rule.startswith((".", "*.")):
            return host.endswith(rule.removeprefix("*"))
        return bool(rule) and f".{host}".endswith(f".{rule}")
    with suppress(ValueError):
        return address in ipaddress.ip_network(rule, strict=False)
    return False
