"""Kafka baselines that score nothing: each decodes a record and produces it again.

Usage: passthrough.py faust|bare BROKER FROM_TOPIC TO_TOPIC
"""

import asyncio
import sys
from collections.abc import AsyncIterable

import orjson


async def stock_faust(broker: str, source: str, target: str) -> None:
    import faust

    app = faust.App(
        "stock",
        broker=f"kafka://{broker}",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
    )
    output = app.topic(target)

    @app.agent(app.topic(source))
    async def forward(messages: AsyncIterable[object]) -> None:
        async for message in messages:
            await output.send(value=message)

    await app.start()
    await asyncio.Event().wait()


def bare_loop(broker: str, source: str, target: str) -> None:
    from tamiz.connectors import clients
    from tamiz.settings import Kafka

    kafka = Kafka(bootstrap_servers=broker)
    consumer, producer = clients.consumer(kafka, "bare"), clients.producer(kafka)
    consumer.subscribe([source])
    while True:
        for record in consumer.consume(5_000, 0.01):
            producer.produce(target, orjson.dumps(orjson.loads(record.value())), record.key())
        producer.flush()


if __name__ == "__main__":
    kind, *addresses = sys.argv[1:]
    if kind == "faust":
        asyncio.run(stock_faust(*addresses))
    else:
        bare_loop(*addresses)
