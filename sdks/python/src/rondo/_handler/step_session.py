"""Sends the calls of steps to the node, and follows its decisions."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar

from rondo._concurrency.mode import Mode, get_thread_of_execution
from rondo._concurrency.waiter import Waiter
from rondo._errors import Cancelled, PermanentError
from rondo._handler.attempt import Attempt
from rondo._handler.child_watcher import ChildWatcher
from rondo._handler.scope import raise_if_cancelled, require_attempt, wait_interruptibly
from rondo._handler.suspension import Suspension
from rondo._transport.transport import wait_for_future
from rondo._wire import wire_pb2 as wire

type StepRunner = Callable[[], Awaitable[wire.StepRun]]

running_step = ContextVar[str | None]("rondo.step", default=None)
"""The name of the step whose function is running."""

_KINDS_WITHOUT_OWN_NAME = (wire.STEP_KIND_CHILD_RESULT, wire.STEP_KIND_CHILDREN_ENDED)

_MAX_RESENT_CALLS = 16
"""Up to this many calls in progress, resending them after a notice costs less than reading the journal."""

_MAX_REPEATED_CALLS = 256
"""The node decides only the calls whose results fit into a reply. Repeating all others would take quadratic time."""


def format_step_title(name: str) -> str:
    return f"step {json.dumps(name, ensure_ascii=False)}"


def get_step_session() -> StepSession:
    attempt = require_attempt()
    with attempt.host.lock:
        attempt.steps = attempt.steps or StepSession(attempt)
        return attempt.steps


class StepSession:
    """The steps of one attempt. Several threads and asyncio tasks may call it. `host.lock` guards its fields."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.suspension = Suspension(attempt)
        self._child_watcher = ChildWatcher(attempt, self.suspension)
        self._unwatched_waiters = dict[Waiter, int]()
        """The `min_notice_length` of each wait that the child watcher does not end."""
        self._lock = attempt.host.lock
        self._used_names = set[str]()
        self._wait_counts = Counter[str]()
        self._last_call_number = 0
        self._notice_count = 0
        self._noticed_length = 0
        self._is_closed = False
        self._idle_waiter: Waiter | None = None
        self._recorded_steps: dict[str, wire.RecordedStep] | None = None if attempt.assignment.journal_length else {}
        self._recorded_steps_future: Future[list[wire.RecordedStep]] | None = None

    def create_wait_name(self, signals: Sequence[str]) -> str:
        name = "|".join(signals)
        with self._lock:
            self._wait_counts[name] += 1
            return name if self._wait_counts[name] == 1 else f"{name}#{self._wait_counts[name]}"

    async def is_recorded(self, mode: Mode, name: str) -> bool:
        with self._track_call([]):
            return name in await self._load_recorded_steps(mode)

    async def call(self, mode: Mode, call: wire.StepCall, run: StepRunner | None = None) -> wire.StepDecision:
        (decision,) = await self.call_all(mode, [call], run)
        return decision

    async def call_all(
        self, mode: Mode, calls: Sequence[wire.StepCall], run: StepRunner | None = None
    ) -> list[wire.StepDecision]:
        """Returns a RETURN or FAIL decision for each call. The first messages of all calls share one round trip."""
        with self._track_call(calls):
            recorded_steps = await self._load_recorded_steps(mode)
            known_decisions = [_find_decision(call, recorded_steps.get(call.name)) for call in calls]
            notice_count = self._notice_count
            unknown_calls = [call for call, known in zip(calls, known_decisions, strict=True) if known is None]
            replies = iter(await self._send(mode, unknown_calls))
            decisions = [known or next(replies) for known in known_decisions]
            for index, call in enumerate(calls):
                while decisions[index].action == wire.STEP_ACTION_REPEAT:
                    await self._repeat_calls(mode, calls, decisions, index)
                decisions[index] = await self._follow_decision(mode, call, decisions[index], notice_count, run)
            return decisions

    async def _repeat_calls(
        self, mode: Mode, calls: Sequence[wire.StepCall], decisions: list[wire.StepDecision], first_index: int
    ) -> None:
        """Replaces the next REPEAT decisions from `first_index`, with one round trip."""
        self._raise_if_ended()
        window = range(first_index, min(len(calls), first_index + _MAX_REPEATED_CALLS))
        indexes = [index for index in window if decisions[index].action == wire.STEP_ACTION_REPEAT]
        for index, decision in zip(indexes, await self._send(mode, [calls[index] for index in indexes]), strict=True):
            decisions[index] = decision

    @contextmanager
    def _track_call(self, calls: Sequence[wire.StepCall]) -> Generator[None]:
        is_other_thread = get_thread_of_execution() is not self.attempt.thread_of_execution
        with self._lock:
            if (outer_step := running_step.get()) is not None:
                raise PermanentError(f"the function of {format_step_title(outer_step)} calls a step: steps cannot nest")
            self.suspension.request_resume()
            self._raise_if_ended()
            for call in calls:
                call.is_concurrent = is_other_thread or self.suspension.call_count > 0
                if call.kind not in _KINDS_WITHOUT_OWN_NAME:
                    self._reserve_name(call.name)
            self.suspension.begin_call()
        try:
            yield
        finally:
            with self._lock:
                self.suspension.end_call()
                if self._idle_waiter and not self.suspension.call_count:
                    self._idle_waiter.wake()

    def _reserve_name(self, name: str) -> None:
        if name in self._used_names:
            raise PermanentError(f"{format_step_title(name)}: the name is used twice: in a loop, add the index to it")
        self._used_names.add(name)

    def _raise_if_ended(self) -> None:
        raise_if_cancelled()
        if self._is_closed or self.attempt.is_finished:
            raise Cancelled("the handler has returned")

    async def _load_recorded_steps(self, mode: Mode) -> dict[str, wire.RecordedStep]:
        if self._recorded_steps is None:
            with self._lock:
                future = self._recorded_steps_future or self.attempt.host.load_steps(self.attempt.assignment.id)
                self._recorded_steps_future = future
            steps = await wait_for_future(mode, future, is_interruptible=True)
            self._recorded_steps = self._recorded_steps or {step.name: step for step in steps}
        return self._recorded_steps

    async def _send(self, mode: Mode, calls: Sequence[wire.StepCall]) -> list[wire.StepDecision]:
        if not calls:
            return []
        updates = [wire.AttemptUpdate(step_call=call) for call in calls]
        with self._lock:
            for update in updates:
                self._last_call_number += 1
                update.step_call.number = self._last_call_number
            acknowledgements = self.attempt.queue_updates(mode, updates)
        await self.attempt.wait_until_stored(mode, acknowledgements)
        return [item.decision or wire.StepDecision(action=wire.STEP_ACTION_STOP) for item in acknowledgements]

    async def _follow_decision(
        self, mode: Mode, call: wire.StepCall, decision: wire.StepDecision, notice_count: int, run: StepRunner | None
    ) -> wire.StepDecision:
        while decision.action not in (wire.STEP_ACTION_RETURN, wire.STEP_ACTION_FAIL):
            if decision.action == wire.STEP_ACTION_STOP:
                self.attempt.cancel("superseded")
            elif decision.action == wire.STEP_ACTION_WAIT:
                await self._block(mode, call, decision, notice_count)
            self._raise_if_ended()
            call.ClearField("run")
            if decision.action == wire.STEP_ACTION_RUN and run:
                with self._lock:
                    call.is_concurrent |= self.suspension.call_count > 1
                call.run.CopyFrom(await run())
            notice_count = self._notice_count
            (decision,) = await self._send(mode, [call])
        if decision.action == wire.STEP_ACTION_RETURN and call.run.result and not decision.result:
            decision.result = call.run.result
        return decision

    async def _block(self, mode: Mode, call: wire.StepCall, decision: wire.StepDecision, notice_count: int) -> None:
        waiter = mode.create_waiter()
        with self._lock:
            if self._is_closed:
                return
            if call.kind == wire.STEP_KIND_CHILD_RESULT and self.suspension.call_count > _MAX_RESENT_CALLS:
                self._child_watcher.block_call(waiter, call.name, decision)
            elif notice_count == self._notice_count or self._noticed_length < decision.min_notice_length:
                self._unwatched_waiters[waiter] = decision.min_notice_length
                self.suspension.block_call(waiter, decision)
            else:
                return
        try:
            await wait_interruptibly(waiter, decision.wait_micros / 1e6 or None)
        finally:
            with self._lock:
                self._unwatched_waiters.pop(waiter, None)
                self.suspension.unblock_call(waiter)

    def handle_journal_notice(self, journal_length: int) -> None:
        with self._lock:
            self._notice_count += 1
            self._noticed_length = max(self._noticed_length, journal_length)
            if not self.attempt.cancel_reason:
                waiters = self._unwatched_waiters.items()
                self.suspension.wake_calls([waiter for waiter, min_length in waiters if min_length <= journal_length])
                self._child_watcher.handle_journal_notice()

    async def close(self, mode: Mode) -> None:
        """Rejects further calls, and waits up to the grace period for the steps that the handler has left running."""
        with self._lock:
            self._is_closed = True
            self.suspension.wake_calls(self._unwatched_waiters)
            self._child_watcher.wake_all()
            if self._recorded_steps_future is not None:
                self._recorded_steps_future.cancel()
            if not self.suspension.call_count:
                return
            waiter = self._idle_waiter = mode.create_waiter()
        await waiter.wait(self.attempt.host.grace_period)


def _find_decision(call: wire.StepCall, step: wire.RecordedStep | None) -> wire.StepDecision | None:
    """Returns the decision for `call` if it needs no round trip."""
    if step is None:
        return wire.StepDecision(action=wire.STEP_ACTION_RUN) if call.kind == wire.STEP_KIND_RUN else None
    kind = wire.STEP_KIND_CHILD if call.kind == wire.STEP_KIND_CHILD_RESULT else call.kind
    return step.decision if step.kind == kind and step.HasField("decision") else None
