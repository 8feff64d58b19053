"""`ray start`, without the API server, which would probe for a cloud: IP CPUS [HEAD:PORT]."""

import os
import signal
import sys
from unittest.mock import patch

from pipeline.execution.ray.head import QUIET_RAY, SMALLEST_OBJECT_STORE

if __name__ == "__main__":
    os.environ.update(QUIET_RAY)
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    ip, cpus, *head = sys.argv[1:]
    parameters = RayParams(
        node_ip_address=ip,
        num_cpus=int(cpus),
        include_dashboard=False,
        object_store_memory=SMALLEST_OBJECT_STORE,
        **({"gcs_address": head[0]} if head else {"gcs_server_port": 6379}),
    )
    with patch.object(Node, "start_api_server"):
        node = Node(parameters, head=not head)
    print("started", flush=True)
    signal.pause()
