"""kubernetes-asyncio's loaders of configuration, without the rest of it.

Its packages import every API and model, which takes 0.3 s and 35 MB. Here that waits until one is needed.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec


def _defer(package: str, **shortcuts: str) -> None:
    """`shortcuts` gives the module in which a name is found without running the package's `__init__`."""
    if package in sys.modules or not (spec := find_spec(package)) or not (loader := spec.loader):
        return
    sys.modules[package] = module = module_from_spec(spec)

    def find(name: str) -> object:
        if name in shortcuts:
            return getattr(import_module(f"{package}.{shortcuts[name]}"), name)
        if find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = find


_defer("kubernetes_asyncio")
_defer("kubernetes_asyncio.client", ApiClient="api_client", Configuration="configuration")
_defer("kubernetes_asyncio.client.models")

from kubernetes_asyncio.client import Configuration  # noqa: E402
from kubernetes_asyncio.config import ConfigException, load_incluster_config  # noqa: E402
from kubernetes_asyncio.config.kube_config import FileOrData, KubeConfigLoader, KubeConfigMerger  # noqa: E402

__all__ = [
    "ConfigException",
    "Configuration",
    "FileOrData",
    "KubeConfigLoader",
    "KubeConfigMerger",
    "load_incluster_config",
]
