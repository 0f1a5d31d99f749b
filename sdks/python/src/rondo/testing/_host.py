"""Takes the role of the worker and the node for the attempts of one task."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager

from rondo._concurrency.mode import Mode
from rondo._handler.attempt import Attempt
from rondo._handler.host import Acknowledgement
from rondo._transport.documents import ConnectionInfo, ResultPage, TaskResult
from rondo._wire import wire_pb2 as wire
from rondo.testing._journal import Journal

# Without a limit, a handler with an endless background task would never finish its wait.
_MAX_IDLE_TIMEOUT_MICROS = 2_000_000


class MemoryHost:
    def __init__(self) -> None:
        self.lock: AbstractContextManager[object] = threading.RLock()
        self.info = ConnectionInfo()
        self.group = "default"
        self.grace_period = 10.0
        self.journal = Journal()
        self.log_lines: list[str] = []
        self.progress: list[tuple[int, str]] = []
        self.checkpoint = b""
        self.emitted_payloads = defaultdict[str, list[bytes]](list)
        self.batch_results = defaultdict[str, list[bytes]](list)
        self.resume_idle_timeout_micros = 0

    def send_update(
        self, attempt: Attempt, update: wire.AttemptUpdate, acknowledgement: Acknowledgement | None = None
    ) -> None:
        if update.HasField("log_line"):
            self.log_lines.append(update.log_line.text)
        if update.HasField("progress"):
            self.progress.append((update.progress.percent, update.progress.note))
            attempt.pending_progress = None
        if update.HasField("children"):
            self.emitted_payloads[update.children.function] += update.children.payloads
        self.checkpoint = update.checkpoint or self.checkpoint
        if acknowledgement is not None:
            acknowledgement.decision = self.journal.decide(update.step_call) if update.HasField("step_call") else None
            acknowledgement.is_answered = acknowledgement.is_stored = True
            if acknowledgement.waiter is not None:
                acknowledgement.waiter.wake()

    def send_resume_request(self, request: wire.ResumeRequest) -> None:
        self.resume_idle_timeout_micros = min(request.idle_timeout_micros, _MAX_IDLE_TIMEOUT_MICROS)

    def flush(self) -> None:
        pass

    def call_later(self, delay: float, callback: Callable[[], None]) -> None:
        timer = threading.Timer(delay, callback)
        timer.daemon = True
        timer.start()

    def load_steps(self, task_id: int) -> Future[list[wire.RecordedStep]]:
        future = Future[list[wire.RecordedStep]]()
        with self.lock:  # a step that is listed without a decision is sent to the journal
            future.set_result([wire.RecordedStep(name=name) for name in self.journal.final_decisions])
        return future

    def load_journal_page(self, task_id: int, after: int) -> Future[wire.JournalPage]:
        raise AssertionError(f"test task {task_id} gets no journal notices, and has no entries after {after} to read")

    async def load_results(self, mode: Mode, batch_id: str, function: str, cursor: str) -> ResultPage:
        results = enumerate(self.batch_results[function])
        return ResultPage([TaskResult(str(shard), shard, json.loads(result or b"null")) for shard, result in results])
