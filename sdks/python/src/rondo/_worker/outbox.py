"""The updates and results that wait for a status message, and the `Host` through which attempts add to them."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import cast

from rondo._concurrency.mode import Mode
from rondo._handler.attempt import Attempt
from rondo._handler.host import Acknowledgement
from rondo._handler.map_reduce import MIN_CHILD_BYTES
from rondo._transport.documents import ConnectionInfo, ResultPage
from rondo._transport.transport import Transport
from rondo._wire import wire_pb2 as wire
from rondo._worker.claim import ClaimedAttempt

type OutboxItem = tuple[ClaimedAttempt, wire.AttemptUpdate | wire.AttemptResult, Acknowledgement | None]

_ITEM_OVERHEAD_BYTES = 64


class Outbox:
    """Its size is bounded, because the node assigns more tasks only after it has received results."""

    def __init__(self, transport: Transport, info: ConnectionInfo, grace_period: float) -> None:
        self.lock: AbstractContextManager[object] = threading.RLock()
        self._first_info = info
        self.group = transport.group
        self.grace_period = grace_period
        self.items = deque[OutboxItem]()
        self.has_result = False
        """True if a result was added since the last status was built."""
        self.flush_event = asyncio.Event()
        """Makes the worker send a status before the next heartbeat."""
        self._transport = transport
        self._resume_requests: list[wire.ResumeRequest] = []

    @property
    def info(self) -> ConnectionInfo:
        return self._transport.connection.info or self._first_info

    def send_update(
        self, attempt: Attempt, update: wire.AttemptUpdate, acknowledgement: Acknowledgement | None = None
    ) -> None:
        attempt = cast(ClaimedAttempt, attempt)
        update.claim_id, update.task_id = attempt.claim.id, attempt.assignment.id
        self.items.append((attempt, update, acknowledgement))

    def send_result(self, attempt: ClaimedAttempt, result: wire.AttemptResult) -> None:
        self.items.append((attempt, result, None))
        self.has_result = True

    def send_resume_request(self, request: wire.ResumeRequest) -> None:
        self._resume_requests.append(request)
        self.flush()

    def flush(self) -> None:
        if not self.flush_event.is_set():
            self._transport.thread.mailbox.post(self.flush_event.set)

    def move_to_status(self, status: wire.WorkerStatus) -> list[OutboxItem]:
        """Fills `status` from the head of the outbox, and returns the items in it. The caller holds `lock`."""
        items, updates, results = list[OutboxItem](), list[wire.AttemptUpdate](), list[wire.AttemptResult]()
        remaining_bytes = self.info.limits.target_request_bytes
        while self.items and remaining_bytes > 0:
            attempt, message, _ = item = self.items.popleft()
            items.append(item)
            remaining_bytes -= _ITEM_OVERHEAD_BYTES + message.ByteSize()
            if isinstance(message, wire.AttemptResult):
                results.append(message)
                continue
            updates.append(message)
            if message.HasField("children"):
                remaining_bytes -= MIN_CHILD_BYTES * len(message.children.payloads)
            if message is attempt.pending_progress:
                attempt.pending_progress = None
        self.has_result = False
        status.updates.extend(updates)
        status.results.extend(results)
        if self.items:
            self.flush_event.set()
        elif self._resume_requests:  # each must follow the result of its attempt
            status.resume_requests.extend(self._resume_requests)
            self._resume_requests.clear()
        return items

    def call_later(self, delay: float, callback: Callable[[], None]) -> None:
        thread = self._transport.thread
        thread.mailbox.post(lambda: thread.loop.call_later(delay, callback))

    def load_steps(self, task_id: int) -> Future[list[wire.RecordedStep]]:
        return self._transport.thread.start_task(self._read_step_pages(task_id))

    async def _read_step_pages(self, task_id: int) -> list[wire.RecordedStep]:
        steps, request = list[wire.RecordedStep](), wire.StepListRequest(task_id=task_id)
        while True:
            page = wire.StepPage.FromString(
                await self._transport.connection.request("steps", request.SerializeToString())
            )
            steps += page.steps
            if not page.next_cursor:
                return steps
            request.cursor = page.next_cursor

    def load_journal_page(self, task_id: int, after: int) -> Future[wire.JournalPage]:
        return self._transport.thread.start_task(self._read_journal_page(task_id, after))

    async def _read_journal_page(self, task_id: int, after: int) -> wire.JournalPage:
        request = wire.JournalRequest(task_id=task_id, after=after).SerializeToString()
        return wire.JournalPage.FromString(await self._transport.connection.request("journal", request))

    async def load_results(self, mode: Mode, batch_id: str, function: str, cursor: str) -> ResultPage:
        return await self._transport.load_results(mode, batch_id, function, cursor)
