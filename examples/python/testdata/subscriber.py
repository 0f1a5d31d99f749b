"""The Python version of the subscriber program that cmd/rondo/subscriber_program_test.go describes."""

import asyncio
import contextlib
import json
import os
import sys
from collections.abc import Sequence

import nats
import nats.micro
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig
from nats.micro.request import Request


class Subscriber:
    def __init__(self, name: str, nc: Client, tasks: asyncio.TaskGroup) -> None:
        self.name, self.nc, self.tasks = name, nc, tasks

    async def subscribe(self, style: str, consumer: str, subjects: Sequence[str] = ()) -> None:
        js = self.nc.jetstream()
        if style == "queue":
            await self.nc.subscribe(subjects[0], queue="workers", cb=self.handle_request)
        elif style == "micro":
            service = await nats.micro.add_service(self.nc, name="test", version="1.0.0")
            await service.add_endpoint(name="run", subject=subjects[0], handler=self.handle_service_request)
        elif style == "push":
            await js.subscribe(subjects[0], queue=consumer, cb=self.handle_message, manual_ack=True)
        elif subjects:
            config = ConsumerConfig(filter_subjects=list(subjects))
            self.tasks.create_task(
                self.pull_forever(await js.pull_subscribe(subjects[0], consumer, config=config), style)
            )
        else:
            self.tasks.create_task(self.pull_forever(await js.pull_subscribe_bind(consumer, "RONDO_TASKS"), style))

    async def pull_forever(self, subscription: JetStreamContext.PullSubscription, style: str) -> None:
        # The client sends a pull for one message as it is, and starts a larger one with a pull that does not wait.
        batch_size, heartbeat = {"next": (1, None), "fetch": (5, None), "heartbeat": (5, 0.5)}[style]
        while True:
            with contextlib.suppress(TimeoutError):
                for msg in await subscription.fetch(batch_size, timeout=2, heartbeat=heartbeat):
                    await self.handle_message(msg)

    async def handle_message(self, msg: Msg) -> None:
        match json.loads(msg.data):
            case "ack":
                await msg.ack()
            case "retry" if (msg.headers or {})["Rondo-Attempt"] == "1":
                await msg.nak(delay=0.1)
            case "reject":
                await msg.respond(b"+TERM bad input")  # term() accepts no reason
            case action:
                for _ in range(20 if action == "slow" else 0):
                    await msg.in_progress()
                    await asyncio.sleep(0.2)
                await msg.respond(await self.run_task(msg))

    async def handle_request(self, msg: Msg) -> None:
        if msg.data == b'"reject"':
            await self.nc.publish(msg.reply, headers={"Rondo-Error-Code": "422", "Rondo-Error": "bad input"})
        else:
            await msg.respond(await self.run_task(msg))

    async def handle_service_request(self, request: Request) -> None:
        if request.data == b'"reject"':
            await request.respond_error("422", "bad input")
        else:
            await request.respond(await self.run_task(request))

    async def run_task(self, msg: Msg | Request) -> bytes:
        headers = msg.headers or {}

        async def send_update(body: bytes) -> bytes:
            subject = f"rondo.default.attempt.{headers['Rondo-Task-Id']}.{headers['Rondo-Attempt']}"
            return (await self.nc.request(subject, body, timeout=60)).data

        if msg.data == b'"update"':
            await send_update(b'{"log": "halfway", "progress": 50, "checkpoint": 7}')
            return await send_update(b"")
        while msg.data == b'"wait"' and not json.loads(await send_update(b'{"progress": 1}'))["cancelled"]:
            pass  # each update waits for a commit
        return self.name.encode()


async def log_error(error: Exception) -> None:
    print(repr(error), file=sys.stderr)


async def main(name: str, subscriptions_json: str) -> None:
    nc = await nats.connect(
        os.environ["NATS_URL"],
        token=os.environ["RONDO_TOKEN"],
        name=name,
        max_reconnect_attempts=-1,
        reconnect_time_wait=0.2,
        error_cb=log_error,
    )
    async with asyncio.TaskGroup() as tasks:
        for subscription in json.loads(subscriptions_json):
            await Subscriber(name, nc, tasks).subscribe(**subscription)
        await nc.flush()
        print("ready", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
