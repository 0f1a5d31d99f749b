"""Runs the function scan of examples/subscribers.yaml with an ordinary JetStream consumer.

It needs `pip install -r requirements.txt`, and a worker token in RONDO_TOKEN. The arguments select the mode:

    python3 jetstream_subscriber.py                                      # cluster mode, and any shard
    python3 jetstream_subscriber.py host-1 rondo.default.broadcast.scan  # broadcasts; a name for each process
    python3 jetstream_subscriber.py first rondo.default.tasks.scan.0     # pins shard 0
"""

import asyncio
import os
import sys

import nats
from nats.js.api import ConsumerConfig


async def main(name: str = "scan", *subjects: str) -> None:
    url = os.environ.get("NATS_URL", "nats://127.0.0.1:7422")
    nc = await nats.connect(url, token=os.environ["RONDO_TOKEN"], max_reconnect_attempts=-1)
    js = nc.jetstream()
    if subjects:
        await js.add_consumer("RONDO_TASKS", ConsumerConfig(durable_name=name, filter_subjects=list(subjects)))
    subscription = await js.pull_subscribe_bind(name, "RONDO_TASKS")

    print("waiting for tasks", flush=True)
    while True:
        try:
            messages = await subscription.fetch(10)
        except TimeoutError:
            continue
        for msg in messages:
            print(f"task {(msg.headers or {})['Rondo-Task-Id']} on {msg.subject}: {msg.data.decode()}")
            await msg.ack()  # nak() retries the task, and term() fails it permanently


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
