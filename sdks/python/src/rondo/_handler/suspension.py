"""Suspends an attempt when all of its calls of steps are blocked."""

import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from rondo._concurrency.mode import get_thread_of_execution
from rondo._concurrency.waiter import Waiter, wake_all
from rondo._handler.attempt import Attempt
from rondo._handler.branches import has_busy_branch
from rondo._wire import wire_pb2 as wire

_MIN_RESUME_IDLE_TIMEOUT = 0.5

type _ConditionUpdater = Callable[[wire.ResumeCondition], wire.ResumeCondition]


class _BlockedCall(NamedTuple):
    decision: wire.StepDecision
    caller: object
    update_condition: _ConditionUpdater


class Suspension:
    """Counts the calls in progress. The caller of each method holds the lock of the attempt's host."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self.call_count = 0
        self.resume_conditions: list[wire.ResumeCondition] = []
        """Not empty once the attempt is suspended."""
        self._blocked_calls: dict[Waiter, _BlockedCall] = {}
        self._last_activity_at = time.monotonic()
        self._idle_timeout_micros = attempt.assignment.idle_timeout_micros
        """The largest idle timeout of the assignment and of the calls that have blocked."""
        self._is_deferred = False
        self._has_timer = False
        self._resume_request: wire.ResumeRequest | None = None
        self._is_reported = False

    def begin_call(self) -> None:
        self.call_count += 1
        self._last_activity_at = time.monotonic()

    def end_call(self) -> None:
        self.call_count -= 1
        self._last_activity_at = time.monotonic()
        self._suspend_if_idle()

    def set_deferred(self, *, is_deferred: bool) -> None:
        """Prevents a suspension for as long as `is_deferred` is true."""
        self._is_deferred = is_deferred
        self._suspend_if_idle()

    def block_call(
        self,
        waiter: Waiter,
        decision: wire.StepDecision,
        update_condition: _ConditionUpdater = lambda condition: condition,
    ) -> None:
        """At a suspension, `update_condition` is applied to the resume condition of `decision`."""
        self._blocked_calls[waiter] = _BlockedCall(decision, get_thread_of_execution(), update_condition)
        self._idle_timeout_micros = max(self._idle_timeout_micros, decision.idle_timeout_micros)
        self._suspend_if_idle()

    def unblock_call(self, waiter: Waiter) -> None:
        self._blocked_calls.pop(waiter, None)

    def wake_calls(self, waiters: Collection[Waiter]) -> None:
        for waiter in waiters:
            self.unblock_call(waiter)
        wake_all(waiters)

    def _suspend_if_idle(self) -> None:
        if not 0 < self.call_count == len(self._blocked_calls) or self._is_deferred or self._attempt.cancel_reason:
            return
        delay = self._get_suspension_time() - time.monotonic()
        if delay <= 0:
            self._suspend()
        elif not self._has_timer:
            self._has_timer = True
            self._attempt.host.call_later(delay, self._handle_timer)

    def _suspend(self) -> None:
        calls = self._blocked_calls.values()
        self.resume_conditions = [call.update_condition(call.decision.resume_condition) for call in calls]
        callers = {call.caller for call in calls}
        is_concurrent = any(call.decision.idle_timeout_micros for call in calls)
        if is_concurrent and has_busy_branch(self._attempt, callers):
            self.request_resume()
        self._attempt.cancel("suspended")

    def _handle_timer(self) -> None:
        with self._attempt.host.lock:
            self._has_timer = False
            self._suspend_if_idle()

    def _get_suspension_time(self) -> float:
        attempt, idle_timeout = self._attempt, self._idle_timeout_micros / 1e6
        if not attempt.timeout:
            return self._last_activity_at + idle_timeout
        return min(
            self._last_activity_at + min(idle_timeout, attempt.timeout / 4), attempt.started_at + attempt.timeout / 2
        )

    def request_resume(self) -> None:
        """Tells the node, once, that a part of the handler was between two steps when the attempt was suspended."""
        if self.resume_conditions and self._resume_request is None:
            idle_timeout = max(_MIN_RESUME_IDLE_TIMEOUT, 2 * (time.monotonic() - self._last_activity_at))
            task = self._attempt.assignment
            self._resume_request = wire.ResumeRequest(
                task_id=task.id, attempt=task.attempt, idle_timeout_micros=int(idle_timeout * 1e6)
            )
            self._send_resume_request()

    def mark_as_reported(self) -> None:
        """Must be called after the attempt's result is queued."""
        self._is_reported = True
        self._send_resume_request()

    def _send_resume_request(self) -> None:
        if self._is_reported and self._resume_request is not None:
            self._attempt.host.send_resume_request(self._resume_request)
