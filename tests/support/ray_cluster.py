"""A Ray cluster of two one-core nodes on the loopback address. Prints its address, and stops when its input closes."""

import sys

from packuv_ns.core.parallel.cluster import OBJECT_STORE, private_environment

if __name__ == "__main__":
    with private_environment():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": OBJECT_STORE, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
        cluster.add_node(**node)
        print(cluster.address, flush=True)
        sys.stdin.read()
        cluster.shutdown()
