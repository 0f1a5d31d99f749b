"""Queues the tasks of claims, runs them in slots, and enforces timeouts, leases and grace periods."""

import asyncio
import contextvars
import logging
import time
from collections import deque
from collections.abc import Iterable
from functools import partial

from rondo._concurrency.mailbox import Mailbox
from rondo._concurrency.mode import ASYNC, BLOCKING, Mode, get_thread_of_execution, run_blocking
from rondo._errors import CancelReason
from rondo._handler import execution
from rondo._wire import wire_pb2 as wire
from rondo._worker.claim import Claim, ClaimedAttempt, Lease
from rondo._worker.config import WorkerConfig
from rondo._worker.outbox import Outbox
from rondo._worker.thread_pool import ThreadPool

_logger = logging.getLogger("rondo")
# Queued tasks are released, because another worker may be idle, when none has got a slot for _STALL_TIMEOUT or the
# oldest has waited for _MAX_SLOT_WAIT.
_STALL_TIMEOUT = 0.05
_MAX_SLOT_WAIT = 0.5


class Slots:
    """The protocol thread and the handlers' threads share it. `outbox.lock` guards its fields.

    An attempt is queued, then holds a slot, then is started on a handler's thread, and then is finished. Until it is
    started, it can be released.
    """

    def __init__(self, config: WorkerConfig, outbox: Outbox, handler_mailbox: Mailbox | None) -> None:
        self.claims: dict[int, Claim] = {}
        self.lease = Lease(renewed_at=time.monotonic())
        self.is_draining = False
        self.holders = set[ClaimedAttempt]()
        """The attempts that hold a slot."""
        self._config = config
        self._outbox = outbox
        self._lock = outbox.lock
        self._queue = deque[ClaimedAttempt]()
        self._last_slot_taken_at = 0.0
        self._thread_pool = ThreadPool()
        self._handler_mailbox = handler_mailbox

    def accept_claim(self, envelope: wire.Envelope) -> None:
        function, timeout = self._config.functions[envelope.function], envelope.timeout_micros / 1e6
        claim = Claim(envelope.claim_id, envelope.fencing_timeout_micros / 1e6, time.monotonic(), len(envelope.tasks))
        for assignment in envelope.tasks:
            attempt = claim.attempts[assignment.id] = ClaimedAttempt(self._outbox, function, assignment, timeout)
            attempt.claim = claim
        with self._lock:
            self.claims[claim.id] = claim
            self._queue.extend(claim.attempts.values())
            if self.is_draining:
                self._release_queue()
            self._fill_slots()

    def _fill_slots(self) -> None:
        thread_jobs, loop_jobs = [], []
        while self._queue and len(self.holders) < self._config.concurrency:
            if not (attempt := self._queue.popleft()).is_finished:
                self.holders.add(attempt)
                if attempt.function._is_async:
                    loop_jobs.append(partial(self._run_in_task, attempt))
                else:
                    thread_jobs.append(partial(self._run_in_thread, attempt))
        if thread_jobs:
            self._thread_pool.post_all(thread_jobs)
        if loop_jobs and self._handler_mailbox:
            self._handler_mailbox.post_all(loop_jobs)
        if thread_jobs or loop_jobs:
            self._last_slot_taken_at = time.monotonic()

    def _run_in_thread(self, attempt: ClaimedAttempt) -> None:
        contextvars.Context().run(run_blocking, self._run(BLOCKING, attempt))

    def _run_in_task(self, attempt: ClaimedAttempt) -> None:
        asyncio.Task(self._run(ASYNC, attempt), context=contextvars.Context(), eager_start=True)

    async def _run(self, mode: Mode, attempt: ClaimedAttempt) -> None:
        if not self._start(mode, attempt):
            return
        span = execution.start_process_span(attempt, self._config.id)
        value = await execution.call_handler(mode, attempt, self._config.middleware)
        result = execution.build_result(attempt, value)
        if span is not None:
            execution.end_process_span(span, result, value)
        with self._lock:
            if attempt.is_finished:
                return
            must_flush = not self._outbox.has_result
            self._finish(attempt, result)
        if must_flush:
            mode.defer(self._outbox.flush)

    def _start(self, mode: Mode, attempt: ClaimedAttempt) -> bool:
        claim, expires_in_micros = attempt.claim, attempt.assignment.expires_in_micros
        with self._lock:
            if attempt.is_finished:
                return False
            now = time.monotonic()
            if 0 < expires_in_micros < (now - claim.received_at) * 1e6 or not self.lease.allows_start(claim, now):
                self._release(attempt)
                return False
            attempt.started_at, attempt.interrupt = now, mode.create_interrupter()
            attempt.thread_of_execution = get_thread_of_execution()  # also the only strong reference to the task
            return True

    def _finish(self, attempt: ClaimedAttempt, result: wire.AttemptResult) -> None:
        claim = attempt.claim
        attempt.finish(result.outcome)
        result.claim_id = claim.id
        if attempt.started_at:
            result.queue_duration_micros = int((attempt.started_at - claim.received_at) * 1e6)
        self._outbox.send_result(attempt, result)
        if attempt.steps is not None:
            attempt.steps.suspension.mark_as_reported()
        del claim.attempts[result.task_id]
        self.holders.discard(attempt)
        if self._queue:
            self._fill_slots()

    def _release(self, attempt: ClaimedAttempt) -> None:
        self._finish(attempt, wire.AttemptResult(task_id=attempt.assignment.id, outcome=wire.OUTCOME_UNSTARTED))
        self._outbox.flush()

    def _release_queue(self) -> None:
        queue, self._queue = self._queue, deque()
        for attempt in queue:
            if not attempt.is_finished:
                self._release(attempt)

    def _stop_attempts(self, attempts: Iterable[ClaimedAttempt], reason: CancelReason) -> None:
        for attempt in list(attempts):
            if attempt.started_at:
                attempt.cancel(reason)
            else:
                self._release(attempt)

    def apply_stops(self, stops: Iterable[wire.StopRequest]) -> None:
        for stop in stops:
            with self._lock:
                if (claim := self.claims.get(stop.claim_id)) and not stop.task_id:
                    self._stop_attempts(claim.attempts.values(), "superseded")
                elif claim and (attempt := claim.attempts.get(stop.task_id)):
                    self._stop_attempts([attempt], "superseded")

    def apply_journal_notices(self, notices: Iterable[wire.JournalNotice]) -> None:
        for notice in notices:
            claim = self.claims.get(notice.claim_id)
            if claim and (attempt := claim.attempts.get(notice.task_id)) and attempt.steps:
                attempt.steps.handle_journal_notice(notice.journal_length)

    def check_attempts(self) -> None:
        """Must be called periodically while there are claims."""
        with self._lock:
            now = time.monotonic()
            if self._queue:
                is_stalled = now - self._last_slot_taken_at > _STALL_TIMEOUT
                if is_stalled or now - self._queue[0].claim.received_at > _MAX_SLOT_WAIT:
                    self._release_queue()
            for claim in self.claims.values():
                if self.lease.is_lost(claim, now):
                    self._stop_attempts(claim.attempts.values(), "lease_lost")
            abandoned_attempts = [attempt for attempt in list(self.holders) if self._enforce_deadlines(attempt, now)]
        for attempt in abandoned_attempts:
            _logger.warning(
                "the handler of task %d (%s) has not returned within its grace period; reusing its slot",
                attempt.assignment.id,
                attempt.function.name,
            )

    def _enforce_deadlines(self, attempt: ClaimedAttempt, now: float) -> bool:
        """Reports whether it has abandoned the attempt."""
        if attempt.cancel_reason is None:
            if attempt.started_at and 0 < attempt.timeout <= now - attempt.started_at:
                attempt.cancel("timeout")
        elif now - attempt.cancelled_at > self._config.grace_period:
            self._finish(attempt, execution.build_result(attempt, TimeoutError()))
            return True
        return False

    def start_drain(self) -> None:
        with self._lock:
            self.is_draining = True
            self._release_queue()
            self._stop_attempts((attempt for attempt in self.holders if not attempt.started_at), "shutdown")

    def cancel_attempts(self) -> None:
        with self._lock:
            self.start_drain()
            self._stop_attempts(self.holders, "shutdown")

    def close(self) -> None:
        self.cancel_attempts()
        self._thread_pool.close()
