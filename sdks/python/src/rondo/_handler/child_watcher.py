"""Reads the journal after a notice, and wakes only the waits whose children have ended.

A notice does not name the child, and resending all waits after each notice would take quadratic time.
"""

from concurrent.futures import Future

from rondo._concurrency.waiter import Waiter
from rondo._handler.attempt import Attempt
from rondo._handler.suspension import Suspension
from rondo._wire import wire_pb2 as wire


class ChildWatcher:
    """The caller of each public method holds the lock of the attempt's host."""

    def __init__(self, attempt: Attempt, suspension: Suspension) -> None:
        self._attempt = attempt
        self._suspension = suspension
        self._steps_by_child_id: dict[int, str] = {}
        self._end_numbers_by_step: dict[str, int] = {}
        """The number of the last entry that has ended the step's child."""
        self._waiters_by_step: dict[str, list[Waiter]] = {}
        self._journal_length = 0
        """The number of entries that have been read."""
        self._ended_child_count = 0
        self._has_unread_entries = False
        self._page_future: Future[wire.JournalPage] | None = None

    def block_call(self, waiter: Waiter, step: str, decision: wire.StepDecision) -> None:
        """Wakes `waiter` when the call for the result of `step`, which has received `decision`, must be sent again."""
        condition = decision.resume_condition
        if self._end_numbers_by_step.get(step, 0) > condition.journal_length:
            waiter.wake()
            return
        self._waiters_by_step.setdefault(step, []).append(waiter)
        self._suspension.block_call(waiter, decision, self._advance_condition)
        self._read_if_needed()

    def handle_journal_notice(self) -> None:
        self._has_unread_entries = True
        self._read_if_needed()

    def wake_all(self) -> None:
        for step in list(self._waiters_by_step):
            self._wake_step(step)
        if self._page_future is not None:
            self._page_future.cancel()

    def _advance_condition(self, condition: wire.ResumeCondition) -> wire.ResumeCondition:
        """The children that have ended since `condition` are those of other steps, and must not resume the task."""
        return wire.ResumeCondition(
            journal_length=max(condition.journal_length, self._journal_length),
            ended_child_count=max(condition.ended_child_count, self._ended_child_count + 1),
        )

    def _read_if_needed(self) -> None:
        attempt = self._attempt
        if self._page_future is None and self._has_unread_entries and self._waiters_by_step:
            self._has_unread_entries = False
            self._suspension.set_deferred(is_deferred=True)
            self._page_future = attempt.host.load_journal_page(attempt.assignment.id, self._journal_length)
            self._page_future.add_done_callback(self._handle_page)

    def _handle_page(self, future: Future[wire.JournalPage]) -> None:
        with self._attempt.host.lock:
            self._page_future = None
            if future.cancelled() or future.exception():
                self.wake_all()  # the node then decides each call again
            else:
                self._has_unread_entries |= future.result().has_more
                for entry in future.result().entries:
                    self._apply_entry(entry)
            self._read_if_needed()
            self._suspension.set_deferred(is_deferred=self._page_future is not None)

    def _apply_entry(self, entry: wire.JournalEntry) -> None:
        self._journal_length = entry.number
        if entry.kind == wire.ENTRY_KIND_CHILD_STARTED:
            self._steps_by_child_id[entry.child_id] = entry.name
        elif entry.kind == wire.ENTRY_KIND_CHILD_ENDED:
            self._ended_child_count += 1
            step = self._steps_by_child_id.get(entry.child_id, "")
            self._end_numbers_by_step[step] = entry.number
            self._wake_step(step)

    def _wake_step(self, step: str) -> None:
        self._suspension.wake_calls(self._waiters_by_step.pop(step, []))
