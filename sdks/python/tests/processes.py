"""Starts the programs that tests need, and stops them."""

import contextlib
import os
import random
import socket
import subprocess
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from pathlib import Path

import httpx

TIMEOUT = 60
"""The limit for anything that a test waits for. Only a failing test reaches it."""


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, f"{condition} is still false after {TIMEOUT} s"
        time.sleep(0.02)


def find_free_port() -> int:
    """Returns a port below the ephemeral range, which the operating system does not assign to other sockets."""
    for port in random.sample(range(10_000, 30_000), 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("none of 100 random ports is free")


@contextlib.contextmanager
def run_process(
    *command: str | Path, environment: Mapping[str, str] = {}, directory: Path | None = None, user: str | None = None
) -> Generator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, env={**os.environ, **environment}, cwd=directory, user=user) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass(frozen=True)
class Node:
    url: str
    token: str
    data_directory: Path

    @property
    def environment(self) -> dict[str, str]:
        return {"RONDO_URL": self.url, "RONDO_TOKEN": self.token}

    def get_json(self, path: str, **query: str) -> dict[str, list[dict[str, object]]]:
        headers = {"Authorization": f"Bearer {self.token}"}
        response = httpx.get(f"{self.url}/v1/groups/default/{path}", params=query, headers=headers, trust_env=False)
        document: dict[str, list[dict[str, object]]] = response.raise_for_status().json()
        return document


def is_serving(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextlib.contextmanager
def run_node(data_directory: Path, *arguments: str, port: int | None = None) -> Generator[Node]:
    binary = os.environ.get("RONDO_BINARY", Path(__file__).parents[3] / "bin/rondo")
    address = f"127.0.0.1:{port or find_free_port()}"
    with run_process(binary, "serve", "--data", data_directory, "--http", address, "--nats", "127.0.0.1:0", *arguments):
        wait_until(lambda: is_serving(f"http://{address}/readyz"))
        yield Node(f"http://{address}", (data_directory / "admin.token").read_text().strip(), data_directory)
