import pytest

from berth_sandbox.crds import install_crds
from berth_sandbox.servers import Sandbox
from tests.support.chart import rbac
from tests.support.stage import Stage


class Servers:
    """API servers, each started when a test first needs it and then shared."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self._servers, self._kubeconfigs = {}, {}

    def get(self, name):
        if name not in self._servers:
            self._servers[name] = server = self.sandbox.api_server(name).wait_until_ready()
            install_crds(server) if name == "plane" else server.ensure_namespace("karmada-system")
            role = "scheduler" if name == "plane" else "estimator"
            server.create_all(rbac(role))
            account = f"/api/v1/namespaces/karmada-system/serviceaccounts/berth-{role}"
            token = server.call("POST", f"{account}/token", {"spec": {"expirationSeconds": 86400}})["status"][
                "token"
            ]
            self._kubeconfigs[name] = self.sandbox.write_kubeconfig({name: server.url}, {"token": token})
        return self._servers[name]

    def restricted(self, name):
        self.get(name)
        return self._kubeconfigs[name]

    def processes(self):
        return [server.process for server in self._servers.values()]


@pytest.fixture(scope="session")
def servers():
    with Sandbox() as sandbox:
        yield Servers(sandbox)


@pytest.fixture
def stage(servers):
    stage = Stage(servers)
    yield stage
    for name, log in stage.finish().items():
        print(f"--- {name}\n{log[-6000:]}")
        assert "Traceback" not in log
        assert servers.sandbox.token not in log
