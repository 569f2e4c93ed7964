"""Kafka baselines that score nothing: each decodes a record and produces it again.

Usage: passthrough.py faust|quix|bare BROKER FROM_TOPIC TO_TOPIC
"""

import asyncio
import sys
from collections.abc import AsyncIterable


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


def quix_streams(broker: str, source: str, target: str) -> None:
    from quixstreams import Application
    from quixstreams.models import TopicAdmin, TopicConfig

    # The mock cluster would not answer this, which is asked once, at the start.
    TopicAdmin.inspect_topics = lambda _, topic_names, **__: {
        name: TopicConfig(num_partitions=48, replication_factor=1) for name in topic_names
    }
    app = Application(
        broker,
        consumer_group="quix",
        auto_offset_reset="earliest",
        auto_create_topics=False,
        consumer_extra_config={"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10},
    )
    app.dataframe(app.topic(source)).to_topic(app.topic(target))
    app.run()


def bare_loop(broker: str, source: str, target: str) -> None:
    import orjson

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
        {"quix": quix_streams, "bare": bare_loop}[kind](*addresses)
