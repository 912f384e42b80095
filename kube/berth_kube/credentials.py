"""Finds the API server and proves who we are, as kubectl would, and keeps that proof fresh."""

import ipaddress
import math
import os
import re
import ssl
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import ConfigException, load_incluster_config
from kubernetes_asyncio.config.kube_config import KubeConfigLoader, KubeConfigMerger

#: Token and certificate files are read again this often.
REREAD_SECONDS = 60.0


class CredentialsError(Exception):
    """Its message is safe to log."""


@dataclass(frozen=True, repr=False)
class Credentials:
    server: str
    headers: dict[str, str]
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
        except (ConfigException, OSError) as error:  # the library's messages spell out whole entries
            raise CredentialsError("kubeconfig: " + re.sub(r"(?s)/?\{.*\}", "", str(error))) from None
        except (AssertionError, AttributeError, LookupError, TypeError, ValueError, yaml.YAMLError) as error:
            raise CredentialsError(f"kubeconfig: not a valid kubeconfig ({type(error).__name__})") from None

    async def _load(self) -> Credentials:
        found = Configuration()
        namespace, stale_at = "default", time.time() + REREAD_SECONDS
        paths = self.path or os.environ.get("KUBECONFIG", "")
        if not paths and "KUBERNETES_SERVICE_HOST" in os.environ:
            load_incluster_config(found, try_refresh_token=False)
        elif paths or not self.master:
            loader = self._loader(paths or "~/.kube/config")
            await loader.load_and_set(found)
            namespace = (loader.current_context or {})["context"].get("namespace", namespace)
            if expiry := getattr(loader, "exec_plugin_expiry", None):
                lifetime = expiry.timestamp() - time.time()
                stale_at = time.time() + max(1.0, math.floor(lifetime * 0.9))
        server = (self.master or found.host or "").rstrip("/")
        server = server if "://" in server else f"https://{server}"
        token = found.api_key.get("BearerToken", "").strip()
        files = (found.ssl_ca_cert, found.cert_file, found.key_file)
        contents = tuple(Path(file).read_bytes() for file in files if file)  # noqa: ASYNC240 - a few KB
        return Credentials(
            server=server,
            headers={"Authorization": token} if token else {},
            tls=_tls_context(*files, found.verify_ssl, contents),
            tls_server_name=found.tls_server_name,
            proxy=_proxy(found.proxy, server),
            namespace=namespace,
            stale_at=stale_at,
        )

    def _loader(self, paths: str) -> KubeConfigLoader:
        if not any(Path(path).expanduser().exists() for path in paths.split(os.pathsep) if path):
            raise ConfigException(f"{paths} does not exist")
        merged = KubeConfigMerger(paths)
        # Two of kubectl's rules that the library lacks: the first file to name a context wins,
        # and an exec plugin's path is relative to its file.
        contexts = [self.context] + [file.get("current-context") for file in merged.config_files.values()]
        for path, file in merged.config_files.items():
            for user in file.get("users") or ():
                plugin = (user.get("user") or {}).get("exec")
                if plugin and "/" in plugin["command"]:
                    plugin["command"] = str(Path(path).absolute().parent / plugin["command"])
        return KubeConfigLoader(merged.config, next(filter(None, contexts), None), config_base_path=None)


@lru_cache(maxsize=8)
def _tls_context(
    ca: str | None, cert: str | None, key: str | None, verify: bool, _contents: tuple[bytes, ...]
) -> ssl.SSLContext:
    """Cached by the files' contents, since a new context means new connections."""
    context = ssl.create_default_context(cafile=ca)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs predate it, and Go accepts them
    if cert:
        context.load_cert_chain(cert, key)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def _proxy(configured: str | None, server: str) -> str | None:
    if configured:
        if urlsplit(configured).scheme not in ("http", "https"):
            raise ConfigException("proxy-url must be http or https")
        return configured
    url = urlsplit(server)
    host = url.hostname or ""
    proxies = urllib.request.getproxies()
    # Go also exempts loopback, and the CIDR ranges that NO_PROXY usually holds in a cluster.
    for exempt in ["127.0.0.0/8", "::1", *proxies.get("no", "").split(",")]:
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(exempt.strip(), strict=False):
                return None
    return None if host == "localhost" or urllib.request.proxy_bypass(host) else proxies.get(url.scheme)
