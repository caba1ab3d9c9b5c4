"""Breaks the commit order of any Python process that has this folder on its path.

Checkpoints go first, and outputs some batches later, so that a crash between the two loses them.
"""

from edgelife.host.kafka_store import KafkaStore

_write = KafkaStore.write
_late = []


async def _commit_first(store, outputs, checkpoints):
    await _write(store, {}, checkpoints)
    _late.extend([outputs] if outputs else [])
    if len(_late) > 8:
        await _write(store, _late.pop(0), {})


KafkaStore.write = _commit_first
