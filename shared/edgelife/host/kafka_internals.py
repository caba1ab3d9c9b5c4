"""The only use of aiokafka's private parts: it has no public way to drop a client at once."""

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


def stop_sending(producer: AIOKafkaProducer) -> None:
    """A producer that cannot flush never stops by itself, and would send its batch much later."""
    if task := producer._sender.sender_task:
        task.cancel()


async def disconnect(client: AIOKafkaProducer | AIOKafkaConsumer) -> None:
    await (client.client if isinstance(client, AIOKafkaProducer) else client._client).close()
