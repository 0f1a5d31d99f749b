"""The public worker: its arguments, and the ways to start and stop it."""

import asyncio
import contextlib
import itertools
import re
import secrets
import signal
import socket
import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from typing import Self

from rondo._client.async_client import AsyncClient
from rondo._client.blocking_client import Client
from rondo._client.core import ClientCore
from rondo._concurrency.loop_thread import LoopThread
from rondo._concurrency.mailbox import Mailbox, get_running_mailbox
from rondo._concurrency.mode import ASYNC, BLOCKING, Mode, run_blocking
from rondo._concurrency.race import run_until_set
from rondo._definitions.function import Definition, UntypedFunction, require_definition
from rondo._errors import InvalidError
from rondo._handler.execution import Middleware
from rondo._handler.log_capture import install_log_capture
from rondo._time import Duration, to_non_negative_seconds
from rondo._transport.transport import Transport, wait_for_future
from rondo._worker.config import WorkerConfig
from rondo._worker.session import WorkerSession

_SIGNAL_POLL_INTERVAL = 0.1


class Worker:
    """Runs the tasks of functions and scenes, and declares jobs when it starts. A worker runs only once.

    Use `run()` as the main loop of a process, `await serve()` in an asyncio program, or `with` or `async with` to run
    the worker during a block. Plain handlers run in threads. `async` handlers share one event loop, which is the
    caller's for `serve()` and `async with`.
    """

    def __init__(
        self,
        client: Client | AsyncClient,
        definitions: Iterable[Definition],
        *,
        concurrency: int = 32,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        drain_timeout: Duration = 15,
        grace_period: Duration = 10,
        middleware: Sequence[Middleware] = (),
        keep_other_settings: bool = False,
    ) -> None:
        """
        Args:
            concurrency: The number of handlers that run at the same time, across all functions.
            name: The prefix of `id`. The default is the host name.
            labels: The labels that the setting `selector` matches.
            drain_timeout: How long handlers may continue after `stop()`. The rest are cancelled and requeued.
            grace_period: How long a cancelled handler keeps its slot. It may then run in addition to `concurrency`.
            middleware: Functions that return a context manager to enter around each handler, outermost first.
            keep_other_settings: Preserves the settings that other code has declared, instead of replacing them.
        """
        definitions = list(dict.fromkeys(definitions))
        prefix = re.sub("[^A-Za-z0-9]+", "-", name or socket.gethostname()).strip("-") or "rondo"
        self.id = f"{prefix[:60]}-{secrets.token_hex(5)}"
        """The id that is recorded with each attempt."""
        self._config = WorkerConfig(
            id=self.id,
            functions=_index_functions(definitions),
            jobs=[definition for definition in definitions if not isinstance(definition, UntypedFunction)],
            concurrency=concurrency,
            labels=dict(labels or {}),
            drain_timeout=to_non_negative_seconds("drain_timeout", drain_timeout),
            grace_period=to_non_negative_seconds("grace_period", grace_period),
            middleware=tuple(middleware),
            keep_other_settings=keep_other_settings,
        )
        self._core: ClientCore = client._core
        self._version = self._core.resolve_version(definitions)
        self._stop_event, self._abort_event = asyncio.Event(), asyncio.Event()
        self._is_stop_requested = False
        self._transport: Transport | None = None
        self._joined, self._stopped = Future[None](), Future[None]()

    def run(self) -> None:
        """Runs tasks until `stop()`, SIGINT or SIGTERM, and then drains. A second signal cancels the handlers.

        It continues through outages of the node. It raises `UnavailableError` if results could not be reported.
        """
        with self._handle_signals():
            self._start(None)
            # Only this thread runs signal handlers, and a signal that another thread receives does not wake it.
            while not self._stopped.done():
                with contextlib.suppress(TimeoutError, CancelledError):
                    self._stopped.exception(_SIGNAL_POLL_INTERVAL)
            run_blocking(wait_for_future(BLOCKING, self._stopped))

    async def serve(self) -> None:
        """Is like `run()` for asyncio, and handles no signal. If it is cancelled, it drains first."""
        self._start(get_running_mailbox())
        try:
            await wait_for_future(ASYNC, self._stopped)
        finally:
            await self._stop_and_wait(ASYNC)

    def stop(self) -> None:
        """Starts the drain, and returns at once. It may be called from any thread."""
        self._is_stop_requested = True
        self._set_event(self._stop_event)

    def __enter__(self) -> Self:
        run_blocking(self._start_and_join(BLOCKING, None))
        return self

    def __exit__(self, *exception_info: object) -> None:
        run_blocking(self._stop_and_wait(BLOCKING))

    async def __aenter__(self) -> Self:
        await self._start_and_join(ASYNC, get_running_mailbox())
        return self

    async def __aexit__(self, *exception_info: object) -> None:
        await self._stop_and_wait(ASYNC)

    async def _start_and_join(self, mode: Mode, handler_mailbox: Mailbox | None) -> None:
        self._start(handler_mailbox)
        try:
            await wait_for_future(mode, self._joined)
        except BaseException:
            self.stop()
            raise
        if self._stopped.done():
            await wait_for_future(mode, self._stopped)

    async def _stop_and_wait(self, mode: Mode) -> None:
        self.stop()
        try:
            await wait_for_future(mode, self._stopped)
        finally:
            self._set_event(self._abort_event)

    def _set_event(self, event: asyncio.Event) -> None:
        if self._transport is not None:
            self._transport.thread.mailbox.post(event.set)

    def _start(self, handler_mailbox: Mailbox | None) -> None:
        if self._transport is not None:
            raise InvalidError("the worker has already run: create a new one")
        transport = self._transport = self._core.get_transport()
        self._stopped = transport.thread.start_task(self._run_session(transport, handler_mailbox))
        self._stopped.add_done_callback(lambda _: self._mark_as_joined())
        if self._is_stop_requested:
            self.stop()

    def _mark_as_joined(self) -> None:
        if not self._joined.done():
            self._joined.set_result(None)

    async def _run_session(self, transport: Transport, handler_mailbox: Mailbox | None) -> None:
        if not await run_until_set(self._stop_event, self._connect_and_declare(transport)):
            return
        info = await transport.get_info(ASYNC)
        with contextlib.ExitStack() as cleanup:
            if handler_mailbox is None and any(function._is_async for function in self._config.functions.values()):
                handler_thread = LoopThread("rondo-async-handlers")
                cleanup.callback(handler_thread.stop)
                handler_mailbox = handler_thread.mailbox
            install_log_capture()
            session = WorkerSession(self._config, self._version, transport, info, handler_mailbox)
            await session.run(self._stop_event, self._abort_event, self._mark_as_joined)

    async def _connect_and_declare(self, transport: Transport) -> None:
        await transport.get_info(ASYNC)
        if self._config.jobs:
            await self._core.declare(ASYNC, self._config.jobs, version=self._version)

    @contextlib.contextmanager
    def _handle_signals(self) -> Generator[None]:
        signal_indexes = itertools.count()  # a second signal can interrupt the handler of the first

        def handle_signal(*_: object) -> None:
            if next(signal_indexes) > 0 or self._is_stop_requested:
                self._set_event(self._abort_event)
            self.stop()

        with contextlib.ExitStack() as cleanup:
            if threading.current_thread() is threading.main_thread():
                for number in signal.SIGINT, signal.SIGTERM:
                    cleanup.callback(signal.signal, number, signal.signal(number, handle_signal))
            yield


def _index_functions(definitions: Iterable[Definition]) -> dict[str, UntypedFunction]:
    functions: dict[str, UntypedFunction] = {}
    for definition in definitions:
        require_definition(definition)
        if not isinstance(definition, UntypedFunction):
            continue
        if definition._handler is None:
            raise InvalidError(f"{definition.name!r} has no handler: pass the result of its with_handler() instead")
        if functions.setdefault(definition.name, definition) is not definition:
            raise InvalidError(f"the worker has two handlers for {definition.name!r}")
        definition._resolve_types()
    if not functions:
        raise InvalidError("the worker has no functions")
    return functions
