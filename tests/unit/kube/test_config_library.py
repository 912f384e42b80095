import subprocess
import sys

PROGRAM = """
import sys
import berth_kube.client
assert len([name for name in sys.modules if name.startswith("kubernetes_asyncio")]) < 30

import kubernetes_asyncio
from kubernetes_asyncio.client import CoreV1Api, V1Pod, models
assert V1Pod is models.V1Pod is kubernetes_asyncio.client.V1Pod
assert kubernetes_asyncio.__version__ and kubernetes_asyncio.watch.Watch
"""


def test_only_the_loaders_are_imported_and_a_plugin_can_still_use_the_whole_library():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
