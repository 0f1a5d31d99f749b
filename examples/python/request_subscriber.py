"""Runs the function greet of examples/subscribers.yaml as an ordinary NATS micro service.

It needs `pip install -r requirements.txt`, and a worker token in RONDO_TOKEN.

    python3 request_subscriber.py
    rondo submit greet '{"name": "Ada"}' --wait
"""

import asyncio
import json
import os

import nats
import nats.micro
from nats.micro.request import Request


async def handle_greet(request: Request) -> None:
    match json.loads(request.data):
        case {"name": str(name)}:
            await request.respond(json.dumps(f"Hello, {name}").encode())
        case _:
            await request.respond_error("422", "payload.name must be a string")  # 422 is not retried


async def main() -> None:
    url = os.environ.get("NATS_URL", "nats://127.0.0.1:7422")
    nc = await nats.connect(url, token=os.environ["RONDO_TOKEN"], max_reconnect_attempts=-1)
    service = await nats.micro.add_service(nc, name="greeter", version="1.0.0")
    await service.add_endpoint(name="greet", subject="rondo.default.invoke.greet.*", handler=handle_greet)
    print("waiting for tasks", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
