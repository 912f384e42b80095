"""Runs a kubeconfig's exec plugin. kubernetes-asyncio's runner hides its prompt, and tells it nothing."""

import asyncio
import os
from contextlib import nullcontext, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from berth_kube.config_library import ConfigException
from berth_kube.model import Model

#: Several contexts may log in at once, but a person answers one prompt at a time.
_terminal = asyncio.Lock()


class Login(Model, frozen=True):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _Answer(Model, frozen=True):
    api_version: str
    status: Login


class _Variable(Model, frozen=True):
    name: str
    value: str


class Plugin(Model, frozen=True):
    api_version: str
    command: str
    args: tuple[str, ...] | None = None
    env: tuple[_Variable, ...] | None = None
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""

    @property
    def is_interactive(self) -> bool:
        return self.interactive_mode != "Never" and os.isatty(0)

    async def log_in(self, folder: Path, cluster: dict[str, object]) -> Login:
        """`folder` is that of the kubeconfig which names the plugin."""
        if self.interactive_mode == "Always" and not self.is_interactive:
            raise self._failure("needs a terminal on standard input")
        spec = {"interactive": self.is_interactive} | (
            {"cluster": cluster} if self.provide_cluster_info else {}
        )
        question = msgspec.json.encode(
            {"apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec}
        )
        async with _terminal if self.is_interactive else nullcontext():
            output = await self._run(folder, question.decode())
        try:
            answer = msgspec.json.decode(output, type=_Answer)
        except ValueError as error:
            raise self._failure(f"printed no ExecCredential: {error}") from None
        if answer.api_version != self.api_version:
            raise self._failure(f"answered in {answer.api_version}, not {self.api_version}")
        login = answer.status
        if not login.token and not (login.client_certificate_data and login.client_key_data):
            raise self._failure("gave neither a token nor a certificate with its key")
        return login

    async def _run(self, folder: Path, question: str) -> bytes:
        added = {each.name: each.value for each in self.env or ()} | {"KUBERNETES_EXEC_INFO": question}
        try:
            process = await asyncio.create_subprocess_exec(
                folder / self.command if "/" in self.command else self.command,
                *self.args or (),
                env=os.environ | added,
                stdin=None if self.is_interactive else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
            )
        except OSError as error:
            raise self._failure(f"cannot be run: {error.strerror}. {self.install_hint}".strip()) from None
        try:
            output, _ = await process.communicate()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
            raise
        if process.returncode:
            raise self._failure(f"failed with status {process.returncode}")
        return output

    def _failure(self, what: str) -> ConfigException:
        return ConfigException(f"the login plugin {self.command} {what}")
