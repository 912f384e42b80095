"""Finds the API server and proves who we are, as kubectl would, and keeps that proof fresh."""

import os
import re
import ssl
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import yaml

from berth_kube.config_library import ConfigException, Configuration, load_incluster_config
from berth_kube.kubeconfig import Context
from berth_kube.proxies import proxy_from_environment
from berth_kube.tls import verify_as_go_does

#: Token and certificate files are read again this often.
REREAD_SECONDS = 60.0


class CredentialsError(Exception):
    """Its message is safe to log."""


@dataclass(frozen=True, repr=False)
class Credentials:
    server: str
    headers: list[tuple[str, str]]
    tls: ssl.SSLContext
    tls_server_name: str | None
    proxy: str | None
    namespace: str
    stale_at: float


@dataclass(frozen=True)
class Kubeconfig:
    """Without a path: $KUBECONFIG, then the pod's service account, then ~/.kube/config."""

    path: str = ""
    context: str = ""
    master: str = ""

    async def load(self) -> Credentials:
        try:
            return await self._load()
        except yaml.MarkedYAMLError as error:  # its message quotes the line, which may hold a token
            line = error.problem_mark.line + 1 if error.problem_mark else "?"
            raise CredentialsError(f"kubeconfig: invalid YAML on line {line}") from None
        except (ConfigException, OSError, msgspec.ValidationError) as error:
            # The library's messages spell out whole entries.
            raise CredentialsError("kubeconfig: " + re.sub(r"(?s)/?\{.*\}", "", str(error))) from None
        except (AssertionError, AttributeError, LookupError, TypeError, ValueError, yaml.YAMLError) as error:
            raise CredentialsError(f"kubeconfig: not a valid kubeconfig ({type(error).__name__})") from None

    async def _load(self) -> Credentials:
        found = Configuration()
        namespace, stale_at, headers = "default", None, []
        paths = self.path or os.environ.get("KUBECONFIG", "")
        if not paths and "KUBERNETES_SERVICE_HOST" in os.environ:
            load_incluster_config(found, try_refresh_token=False)
        elif paths or not self.master:
            context = Context(paths or "~/.kube/config", self.context)
            namespace, headers = context.namespace, context.impersonation()
            await context.load_and_set(found)
            found.host = self.master or found.host
            stale_at = await context.log_in(found)
        server = (self.master or found.host or "").rstrip("/")
        server = server if "://" in server else f"https://{server}"
        if token := found.api_key.get("BearerToken", "").strip():
            headers.append(("Authorization", token))
        for name, value in headers:
            if not value.isprintable():
                raise ConfigException(f"the value for {name} has a control character")
        proxy = found.proxy or proxy_from_environment(server)
        if proxy and urlsplit(proxy).scheme not in ("http", "https"):
            raise ConfigException("proxy-url, or the proxy in the environment, must be http or https")
        files = (found.ssl_ca_cert, found.cert_file, found.key_file)
        contents = tuple(Path(file).read_bytes() for file in files if file)  # noqa: ASYNC240 - a few KB
        return Credentials(
            server=server,
            headers=headers,
            tls=_tls_context(*files, found.verify_ssl, contents),
            tls_server_name=found.tls_server_name,
            proxy=proxy,
            namespace=namespace,
            stale_at=stale_at or time.time() + REREAD_SECONDS,
        )


@lru_cache(maxsize=8)
def _tls_context(
    ca: str | None, cert: str | None, key: str | None, verify: bool, _contents: tuple[bytes, ...]
) -> ssl.SSLContext:
    """Cached by the files' contents, since a new context means new connections."""
    context = ssl.create_default_context(cafile=ca)
    verify_as_go_does(context)
    if cert:
        context.load_cert_chain(cert, key)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
