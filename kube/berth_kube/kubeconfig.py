"""kubernetes-asyncio's reader of kubeconfig files, with those of kubectl's rules that it lacks."""

import math
import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import yaml

from berth_kube.config_library import (
    ConfigException,
    Configuration,
    FileOrData,
    KubeConfigLoader,
    KubeConfigMerger,
)
from berth_kube.login import Plugin

_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class _User(msgspec.Struct, rename="kebab"):
    plugin: Plugin | None = msgspec.field(default=None, name="exec")
    as_user: str | None = msgspec.field(default=None, name="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None


class Context(KubeConfigLoader):
    """One context of the merged files. The first file to name a current context wins."""

    def __init__(self, paths: str, name: str) -> None:
        files = [Path(path).expanduser() for path in paths.split(os.pathsep) if path]
        if not (present := [file for file in files if file.exists()]):
            raise ConfigException(f"{paths} does not exist")
        if not (filled := [str(file) for file in present if yaml.load(file.read_bytes(), yaml.CSafeLoader)]):
            raise ConfigException(f"{paths} is empty")
        merged = KubeConfigMerger(os.pathsep.join(filled))
        names = [name] + [file.get("current-context") for file in merged.config_files.values()]
        super().__init__(merged.config, next(filter(None, names), None), config_base_path=None)
        self._rest = msgspec.convert(self._user.value if self._user else {}, _User)

    @property
    def namespace(self) -> str:
        return str((self.current_context or {})["context"].get("namespace") or "default")

    def impersonation(self) -> list[tuple[str, str]]:
        user = self._rest
        headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
        headers += [("Impersonate-Group", group) for group in user.as_groups or ()]
        for key, values in (user.as_user_extra or {}).items():
            headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        if headers and not user.as_user:
            raise ConfigException("as-uid, as-groups and as-user-extra need `as`")
        return [("Impersonate-User", user.as_user), *headers] if user.as_user else []

    async def load_from_exec_plugin(self) -> bool:
        return False  # see `log_in`

    async def log_in(self, found: Configuration) -> float | None:
        """Runs the plugin, unless there are other credentials. Returns when to run it again, if known."""
        plugin = self._rest.plugin
        if not plugin or found.api_key.get("BearerToken") or found.cert_file:
            return None
        assert self._user
        login = await plugin.log_in(Path(self._get_base_path(self._user.path)), self._cluster_info(found))
        if login.token:
            found.api_key["BearerToken"] = f"Bearer {login.token}"
        if login.client_certificate_data:
            pair = {"pem-data": f"{login.client_certificate_data}\n{login.client_key_data}"}
            found.cert_file = found.key_file = FileOrData(pair, "pem", base64_file_content=False).as_file()
        if login.expiration_timestamp:
            lifetime = login.expiration_timestamp.timestamp() - time.time()
            return time.time() + max(1.0, lifetime * 0.9)
        return math.inf if plugin.is_interactive else None  # a person is asked again only after a 401

    def _cluster_info(self, found: Configuration) -> dict[str, object]:
        assert self._cluster
        cluster: dict[str, Any] = self._cluster.value
        extensions = {each["name"]: each.get("extension") for each in cluster.get("extensions") or ()}
        info = {
            "server": found.host,
            "tls-server-name": found.tls_server_name,
            "insecure-skip-tls-verify": not found.verify_ssl,
            "certificate-authority-data": found.ssl_ca_cert and Path(found.ssl_ca_cert).read_bytes(),
            "proxy-url": found.proxy,
            "disable-compression": cluster.get("disable-compression"),
        }
        return {key: value for key, value in info.items() if value} | {
            "config": extensions.get(_PLUGIN_EXTENSION)
        }
