"""From a promotion until every one of 100 machines, on two replicas, is served by the new version.

python -m tests.benchmarks.swap
"""

import json
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from deploy.kafka.local import Cluster, free_ports
from edgelife.messages import Prediction
from edgelife.registry import Registry
from edgelife.topics import PREDICTIONS
from tests.support import swapping
from tests.support.kafka import QUICK_START
from tests.support.plants import Shop

SWAPS = 5
_APART_S = 5.1


def measure(folder, brokers):
    """A swap ends when the last machine sends the first window that the new version answers."""
    with closing(Shop(folder, swapping.SETTINGS, brokers)) as shop:
        registry = Registry(shop.plant.models)
        bundles = [swapping.small_network(kind) for kind in ("bigru", "bilstm")]
        shop.publish("turning", bundles[0])
        replicas = [shop.run("inference") for _ in range(2)]
        promoted_s = {}
        with swapping.Cutting(shop.plant, every_s=0.2) as cutting:
            swapping.share_the_work(replicas)
            for swap in range(1, SWAPS + 1):
                time.sleep(_APART_S)
                version = registry.publish("turning", bundles[swap % 2], "benchmark")
                promoted_s[f"turning/{version}"] = time.monotonic()
                registry.promote("turning", version, "benchmark")
            time.sleep(_APART_S)
        answered = [each for each in shop.records(PREDICTIONS) if isinstance(each, Prediction)]
    firsts = {(each.model, each.machine): each.observed.seq for each in reversed(answered)}
    swaps_s = [
        max(cutting.sent_s[firsts[label, machine]] for machine in swapping.MACHINES) - began_s
        for label, began_s in promoted_s.items()
    ]
    slowest_s = max(swaps_s)
    return {
        "name": f"model swap, slowest of {SWAPS} (median {statistics.median(swaps_s):.2f})",
        "ours": round(slowest_s, 2),
        "peer": None,
        "unit": "s",
        "target": 2,
        "met": slowest_s <= 2,
    }


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        Cluster(Path(scratch, "kafka"), free_ports(1), QUICK_START) as cluster,
    ):
        print(json.dumps(measure(Path(scratch, "shop"), cluster.brokers)))
