"""What an attempt needs from the worker, or from the test kit."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from rondo._concurrency.mode import Mode
from rondo._concurrency.waiter import Waiter
from rondo._transport.documents import ConnectionInfo, ResultPage
from rondo._wire import wire_pb2 as wire

if TYPE_CHECKING:
    from rondo._handler.attempt import Attempt


@dataclass(slots=True)
class Acknowledgement:
    """The node's answer to one update. The host fills it in, and then wakes `waiter`."""

    waiter: Waiter | None
    is_answered: bool = False
    is_stored: bool = False
    decision: wire.StepDecision | None = None


class Host(Protocol):
    lock: AbstractContextManager[object]
    """A reentrant lock that guards the state of all attempts. Its holder never waits and never logs."""
    group: str
    grace_period: float

    @property
    def info(self) -> ConnectionInfo:
        """The limits of the node, which a restart can change."""

    def send_update(
        self, attempt: Attempt, update: wire.AttemptUpdate, acknowledgement: Acknowledgement | None = None
    ) -> None:
        """Queues an update of a running attempt. The caller holds `lock`."""

    def send_resume_request(self, request: wire.ResumeRequest) -> None:
        """Queues a request for an attempt whose result is already queued. The caller holds `lock`."""

    def flush(self) -> None:
        """Sends the queued updates without waiting for more."""

    def call_later(self, delay: float, callback: Callable[[], None]) -> None: ...

    def load_steps(self, task_id: int) -> Future[list[wire.RecordedStep]]: ...

    def load_journal_page(self, task_id: int, after: int) -> Future[wire.JournalPage]:
        """Reads the first page of the entries whose number is above `after`. It is called only after a notice."""

    async def load_results(self, mode: Mode, batch_id: str, function: str, cursor: str) -> ResultPage: ...
