from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TaskState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TASK_STATE_UNSPECIFIED: _ClassVar[TaskState]
    TASK_STATE_SCHEDULED: _ClassVar[TaskState]
    TASK_STATE_READY: _ClassVar[TaskState]
    TASK_STATE_RUNNING: _ClassVar[TaskState]
    TASK_STATE_RETRYING: _ClassVar[TaskState]
    TASK_STATE_SUSPENDED: _ClassVar[TaskState]
    TASK_STATE_SUCCEEDED: _ClassVar[TaskState]
    TASK_STATE_DEAD: _ClassVar[TaskState]
    TASK_STATE_CANCELLED: _ClassVar[TaskState]
    TASK_STATE_EXPIRED: _ClassVar[TaskState]
    TASK_STATE_WAITING: _ClassVar[TaskState]

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSTARTED: _ClassVar[Outcome]
    OUTCOME_SUCCEEDED: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_PERMANENT: _ClassVar[Outcome]
    OUTCOME_TIMED_OUT: _ClassVar[Outcome]
    OUTCOME_SNOOZED: _ClassVar[Outcome]
    OUTCOME_INTERRUPTED: _ClassVar[Outcome]
    OUTCOME_LOST: _ClassVar[Outcome]
    OUTCOME_CANCELLED: _ClassVar[Outcome]
    OUTCOME_WAITING: _ClassVar[Outcome]
    OUTCOME_COMPENSATED: _ClassVar[Outcome]
    OUTCOME_UNDECODABLE: _ClassVar[Outcome]

class LogLevel(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LOG_LEVEL_INFO: _ClassVar[LogLevel]
    LOG_LEVEL_DEBUG: _ClassVar[LogLevel]
    LOG_LEVEL_WARN: _ClassVar[LogLevel]
    LOG_LEVEL_ERROR: _ClassVar[LogLevel]

class StepKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STEP_KIND_UNSPECIFIED: _ClassVar[StepKind]
    STEP_KIND_RUN: _ClassVar[StepKind]
    STEP_KIND_SLEEP: _ClassVar[StepKind]
    STEP_KIND_SIGNAL: _ClassVar[StepKind]
    STEP_KIND_CHILD: _ClassVar[StepKind]
    STEP_KIND_CHILD_RESULT: _ClassVar[StepKind]
    STEP_KIND_CHILDREN_ENDED: _ClassVar[StepKind]

class StepAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STEP_ACTION_REPEAT: _ClassVar[StepAction]
    STEP_ACTION_RETURN: _ClassVar[StepAction]
    STEP_ACTION_FAIL: _ClassVar[StepAction]
    STEP_ACTION_RUN: _ClassVar[StepAction]
    STEP_ACTION_WAIT: _ClassVar[StepAction]
    STEP_ACTION_STOP: _ClassVar[StepAction]

class EntryKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENTRY_KIND_UNSPECIFIED: _ClassVar[EntryKind]
    ENTRY_KIND_STEP_SUCCEEDED: _ClassVar[EntryKind]
    ENTRY_KIND_STEP_FAILED: _ClassVar[EntryKind]
    ENTRY_KIND_SLEEP_STARTED: _ClassVar[EntryKind]
    ENTRY_KIND_WAIT_STARTED: _ClassVar[EntryKind]
    ENTRY_KIND_WAIT_TIMED_OUT: _ClassVar[EntryKind]
    ENTRY_KIND_CHILD_STARTED: _ClassVar[EntryKind]
    ENTRY_KIND_CHILD_ENDED: _ClassVar[EntryKind]
    ENTRY_KIND_SIGNAL_RECEIVED: _ClassVar[EntryKind]
    ENTRY_KIND_ATTEMPT_FAILED: _ClassVar[EntryKind]
    ENTRY_KIND_TASK_RETRIED: _ClassVar[EntryKind]
    ENTRY_KIND_SLEEPS_ENDED: _ClassVar[EntryKind]
TASK_STATE_UNSPECIFIED: TaskState
TASK_STATE_SCHEDULED: TaskState
TASK_STATE_READY: TaskState
TASK_STATE_RUNNING: TaskState
TASK_STATE_RETRYING: TaskState
TASK_STATE_SUSPENDED: TaskState
TASK_STATE_SUCCEEDED: TaskState
TASK_STATE_DEAD: TaskState
TASK_STATE_CANCELLED: TaskState
TASK_STATE_EXPIRED: TaskState
TASK_STATE_WAITING: TaskState
OUTCOME_UNSTARTED: Outcome
OUTCOME_SUCCEEDED: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_PERMANENT: Outcome
OUTCOME_TIMED_OUT: Outcome
OUTCOME_SNOOZED: Outcome
OUTCOME_INTERRUPTED: Outcome
OUTCOME_LOST: Outcome
OUTCOME_CANCELLED: Outcome
OUTCOME_WAITING: Outcome
OUTCOME_COMPENSATED: Outcome
OUTCOME_UNDECODABLE: Outcome
LOG_LEVEL_INFO: LogLevel
LOG_LEVEL_DEBUG: LogLevel
LOG_LEVEL_WARN: LogLevel
LOG_LEVEL_ERROR: LogLevel
STEP_KIND_UNSPECIFIED: StepKind
STEP_KIND_RUN: StepKind
STEP_KIND_SLEEP: StepKind
STEP_KIND_SIGNAL: StepKind
STEP_KIND_CHILD: StepKind
STEP_KIND_CHILD_RESULT: StepKind
STEP_KIND_CHILDREN_ENDED: StepKind
STEP_ACTION_REPEAT: StepAction
STEP_ACTION_RETURN: StepAction
STEP_ACTION_FAIL: StepAction
STEP_ACTION_RUN: StepAction
STEP_ACTION_WAIT: StepAction
STEP_ACTION_STOP: StepAction
ENTRY_KIND_UNSPECIFIED: EntryKind
ENTRY_KIND_STEP_SUCCEEDED: EntryKind
ENTRY_KIND_STEP_FAILED: EntryKind
ENTRY_KIND_SLEEP_STARTED: EntryKind
ENTRY_KIND_WAIT_STARTED: EntryKind
ENTRY_KIND_WAIT_TIMED_OUT: EntryKind
ENTRY_KIND_CHILD_STARTED: EntryKind
ENTRY_KIND_CHILD_ENDED: EntryKind
ENTRY_KIND_SIGNAL_RECEIVED: EntryKind
ENTRY_KIND_ATTEMPT_FAILED: EntryKind
ENTRY_KIND_TASK_RETRIED: EntryKind
ENTRY_KIND_SLEEPS_ENDED: EntryKind

class SubmitRequest(_message.Message):
    __slots__ = ("client_id", "sequence", "acked_sequence", "submissions")
    CLIENT_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    ACKED_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    SUBMISSIONS_FIELD_NUMBER: _ClassVar[int]
    client_id: str
    sequence: int
    acked_sequence: int
    submissions: _containers.RepeatedCompositeFieldContainer[Submission]
    def __init__(self, client_id: _Optional[str] = ..., sequence: _Optional[int] = ..., acked_sequence: _Optional[int] = ..., submissions: _Optional[_Iterable[_Union[Submission, _Mapping]]] = ...) -> None: ...

class Submission(_message.Message):
    __slots__ = ("function", "payload", "delay_micros", "run_at", "expires_in_micros", "expires_at", "idempotent_id", "dedup_for_micros", "routing_key", "biz_no", "is_report", "failure", "key", "priority", "trace_context")
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    DELAY_MICROS_FIELD_NUMBER: _ClassVar[int]
    RUN_AT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_MICROS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENT_ID_FIELD_NUMBER: _ClassVar[int]
    DEDUP_FOR_MICROS_FIELD_NUMBER: _ClassVar[int]
    ROUTING_KEY_FIELD_NUMBER: _ClassVar[int]
    BIZ_NO_FIELD_NUMBER: _ClassVar[int]
    IS_REPORT_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    TRACE_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    function: str
    payload: bytes
    delay_micros: int
    run_at: int
    expires_in_micros: int
    expires_at: int
    idempotent_id: str
    dedup_for_micros: int
    routing_key: str
    biz_no: str
    is_report: bool
    failure: str
    key: str
    priority: int
    trace_context: str
    def __init__(self, function: _Optional[str] = ..., payload: _Optional[bytes] = ..., delay_micros: _Optional[int] = ..., run_at: _Optional[int] = ..., expires_in_micros: _Optional[int] = ..., expires_at: _Optional[int] = ..., idempotent_id: _Optional[str] = ..., dedup_for_micros: _Optional[int] = ..., routing_key: _Optional[str] = ..., biz_no: _Optional[str] = ..., is_report: _Optional[bool] = ..., failure: _Optional[str] = ..., key: _Optional[str] = ..., priority: _Optional[int] = ..., trace_context: _Optional[str] = ...) -> None: ...

class SubmitReply(_message.Message):
    __slots__ = ("task_ids", "duplicate_indexes", "rejections", "warnings")
    class RejectionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: Error
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...
    class WarningsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TASK_IDS_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_INDEXES_FIELD_NUMBER: _ClassVar[int]
    REJECTIONS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    task_ids: _containers.RepeatedScalarFieldContainer[int]
    duplicate_indexes: _containers.RepeatedScalarFieldContainer[int]
    rejections: _containers.MessageMap[int, Error]
    warnings: _containers.ScalarMap[str, str]
    def __init__(self, task_ids: _Optional[_Iterable[int]] = ..., duplicate_indexes: _Optional[_Iterable[int]] = ..., rejections: _Optional[_Mapping[int, Error]] = ..., warnings: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: str
    message: str
    def __init__(self, code: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class TaskRequest(_message.Message):
    __slots__ = ("id", "wait_timeout_micros", "from_step")
    ID_FIELD_NUMBER: _ClassVar[int]
    WAIT_TIMEOUT_MICROS_FIELD_NUMBER: _ClassVar[int]
    FROM_STEP_FIELD_NUMBER: _ClassVar[int]
    id: int
    wait_timeout_micros: int
    from_step: str
    def __init__(self, id: _Optional[int] = ..., wait_timeout_micros: _Optional[int] = ..., from_step: _Optional[str] = ...) -> None: ...

class TaskStatus(_message.Message):
    __slots__ = ("function", "state", "attempt", "result", "error", "progress", "result_error", "has_ended")
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_ERROR_FIELD_NUMBER: _ClassVar[int]
    HAS_ENDED_FIELD_NUMBER: _ClassVar[int]
    function: str
    state: TaskState
    attempt: int
    result: bytes
    error: str
    progress: Progress
    result_error: str
    has_ended: bool
    def __init__(self, function: _Optional[str] = ..., state: _Optional[_Union[TaskState, str]] = ..., attempt: _Optional[int] = ..., result: _Optional[bytes] = ..., error: _Optional[str] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., result_error: _Optional[str] = ..., has_ended: _Optional[bool] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("percent", "note")
    PERCENT_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    percent: int
    note: str
    def __init__(self, percent: _Optional[int] = ..., note: _Optional[str] = ...) -> None: ...

class JoinRequest(_message.Message):
    __slots__ = ("worker_id", "connection_name", "slots", "grace_period_micros", "functions", "last_seen_claim_id", "labels", "scenes", "partial_settings", "version", "function_slots")
    class FunctionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ScenesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    class FunctionSlotsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_NAME_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    GRACE_PERIOD_MICROS_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    LAST_SEEN_CLAIM_ID_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SCENES_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_SETTINGS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_SLOTS_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    connection_name: str
    slots: int
    grace_period_micros: int
    functions: _containers.ScalarMap[str, bytes]
    last_seen_claim_id: int
    labels: _containers.ScalarMap[str, str]
    scenes: _containers.ScalarMap[str, bytes]
    partial_settings: bool
    version: str
    function_slots: _containers.ScalarMap[str, int]
    def __init__(self, worker_id: _Optional[str] = ..., connection_name: _Optional[str] = ..., slots: _Optional[int] = ..., grace_period_micros: _Optional[int] = ..., functions: _Optional[_Mapping[str, bytes]] = ..., last_seen_claim_id: _Optional[int] = ..., labels: _Optional[_Mapping[str, str]] = ..., scenes: _Optional[_Mapping[str, bytes]] = ..., partial_settings: _Optional[bool] = ..., version: _Optional[str] = ..., function_slots: _Optional[_Mapping[str, int]] = ...) -> None: ...

class JoinReply(_message.Message):
    __slots__ = ("warnings",)
    class WarningsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    warnings: _containers.ScalarMap[str, str]
    def __init__(self, warnings: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Envelope(_message.Message):
    __slots__ = ("claim_id", "function", "timeout_micros", "lease_micros", "tasks", "stops", "journal_notices", "fencing_timeout_micros")
    CLAIM_ID_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_MICROS_FIELD_NUMBER: _ClassVar[int]
    LEASE_MICROS_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    STOPS_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_NOTICES_FIELD_NUMBER: _ClassVar[int]
    FENCING_TIMEOUT_MICROS_FIELD_NUMBER: _ClassVar[int]
    claim_id: int
    function: str
    timeout_micros: int
    lease_micros: int
    tasks: _containers.RepeatedCompositeFieldContainer[TaskAssignment]
    stops: _containers.RepeatedCompositeFieldContainer[StopRequest]
    journal_notices: _containers.RepeatedCompositeFieldContainer[JournalNotice]
    fencing_timeout_micros: int
    def __init__(self, claim_id: _Optional[int] = ..., function: _Optional[str] = ..., timeout_micros: _Optional[int] = ..., lease_micros: _Optional[int] = ..., tasks: _Optional[_Iterable[_Union[TaskAssignment, _Mapping]]] = ..., stops: _Optional[_Iterable[_Union[StopRequest, _Mapping]]] = ..., journal_notices: _Optional[_Iterable[_Union[JournalNotice, _Mapping]]] = ..., fencing_timeout_micros: _Optional[int] = ...) -> None: ...

class TaskAssignment(_message.Message):
    __slots__ = ("id", "attempt", "payload", "checkpoint", "scheduled_at", "idempotent_id", "expires_in_micros", "is_last_attempt", "batch_position", "biz_no", "is_report", "key", "step", "trace_context", "is_publication", "origin", "depth", "delivery_id", "last_log_number", "journal_length", "granted_at", "is_compensating", "idle_timeout_micros")
    ID_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_AT_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENT_ID_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_MICROS_FIELD_NUMBER: _ClassVar[int]
    IS_LAST_ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    BATCH_POSITION_FIELD_NUMBER: _ClassVar[int]
    BIZ_NO_FIELD_NUMBER: _ClassVar[int]
    IS_REPORT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    TRACE_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    IS_PUBLICATION_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    DELIVERY_ID_FIELD_NUMBER: _ClassVar[int]
    LAST_LOG_NUMBER_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_LENGTH_FIELD_NUMBER: _ClassVar[int]
    GRANTED_AT_FIELD_NUMBER: _ClassVar[int]
    IS_COMPENSATING_FIELD_NUMBER: _ClassVar[int]
    IDLE_TIMEOUT_MICROS_FIELD_NUMBER: _ClassVar[int]
    id: int
    attempt: int
    payload: bytes
    checkpoint: bytes
    scheduled_at: int
    idempotent_id: str
    expires_in_micros: int
    is_last_attempt: bool
    batch_position: BatchPosition
    biz_no: str
    is_report: bool
    key: str
    step: WorkflowStep
    trace_context: str
    is_publication: bool
    origin: bytes
    depth: int
    delivery_id: int
    last_log_number: int
    journal_length: int
    granted_at: int
    is_compensating: bool
    idle_timeout_micros: int
    def __init__(self, id: _Optional[int] = ..., attempt: _Optional[int] = ..., payload: _Optional[bytes] = ..., checkpoint: _Optional[bytes] = ..., scheduled_at: _Optional[int] = ..., idempotent_id: _Optional[str] = ..., expires_in_micros: _Optional[int] = ..., is_last_attempt: _Optional[bool] = ..., batch_position: _Optional[_Union[BatchPosition, _Mapping]] = ..., biz_no: _Optional[str] = ..., is_report: _Optional[bool] = ..., key: _Optional[str] = ..., step: _Optional[_Union[WorkflowStep, _Mapping]] = ..., trace_context: _Optional[str] = ..., is_publication: _Optional[bool] = ..., origin: _Optional[bytes] = ..., depth: _Optional[int] = ..., delivery_id: _Optional[int] = ..., last_log_number: _Optional[int] = ..., journal_length: _Optional[int] = ..., granted_at: _Optional[int] = ..., is_compensating: _Optional[bool] = ..., idle_timeout_micros: _Optional[int] = ...) -> None: ...

class WorkflowStep(_message.Message):
    __slots__ = ("workflow", "run_id", "name")
    WORKFLOW_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    workflow: str
    run_id: int
    name: str
    def __init__(self, workflow: _Optional[str] = ..., run_id: _Optional[int] = ..., name: _Optional[str] = ...) -> None: ...

class BatchPosition(_message.Message):
    __slots__ = ("job", "batch_id", "index", "total", "can_emit", "partition")
    JOB_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    CAN_EMIT_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    job: str
    batch_id: int
    index: int
    total: int
    can_emit: bool
    partition: int
    def __init__(self, job: _Optional[str] = ..., batch_id: _Optional[int] = ..., index: _Optional[int] = ..., total: _Optional[int] = ..., can_emit: _Optional[bool] = ..., partition: _Optional[int] = ...) -> None: ...

class StopRequest(_message.Message):
    __slots__ = ("claim_id", "task_id")
    CLAIM_ID_FIELD_NUMBER: _ClassVar[int]
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    claim_id: int
    task_id: int
    def __init__(self, claim_id: _Optional[int] = ..., task_id: _Optional[int] = ...) -> None: ...

class WorkerStatus(_message.Message):
    __slots__ = ("worker_id", "updates", "results", "last_seen_claim_id", "is_heartbeat", "in_flight_claim_ids", "is_draining", "is_final", "has_lease_extension", "sequence", "resume_requests")
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    LAST_SEEN_CLAIM_ID_FIELD_NUMBER: _ClassVar[int]
    IS_HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    IN_FLIGHT_CLAIM_IDS_FIELD_NUMBER: _ClassVar[int]
    IS_DRAINING_FIELD_NUMBER: _ClassVar[int]
    IS_FINAL_FIELD_NUMBER: _ClassVar[int]
    HAS_LEASE_EXTENSION_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    RESUME_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    updates: _containers.RepeatedCompositeFieldContainer[AttemptUpdate]
    results: _containers.RepeatedCompositeFieldContainer[AttemptResult]
    last_seen_claim_id: int
    is_heartbeat: bool
    in_flight_claim_ids: _containers.RepeatedScalarFieldContainer[int]
    is_draining: bool
    is_final: bool
    has_lease_extension: bool
    sequence: int
    resume_requests: _containers.RepeatedCompositeFieldContainer[ResumeRequest]
    def __init__(self, worker_id: _Optional[str] = ..., updates: _Optional[_Iterable[_Union[AttemptUpdate, _Mapping]]] = ..., results: _Optional[_Iterable[_Union[AttemptResult, _Mapping]]] = ..., last_seen_claim_id: _Optional[int] = ..., is_heartbeat: _Optional[bool] = ..., in_flight_claim_ids: _Optional[_Iterable[int]] = ..., is_draining: _Optional[bool] = ..., is_final: _Optional[bool] = ..., has_lease_extension: _Optional[bool] = ..., sequence: _Optional[int] = ..., resume_requests: _Optional[_Iterable[_Union[ResumeRequest, _Mapping]]] = ...) -> None: ...

class ResumeRequest(_message.Message):
    __slots__ = ("task_id", "attempt", "idle_timeout_micros")
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    IDLE_TIMEOUT_MICROS_FIELD_NUMBER: _ClassVar[int]
    task_id: int
    attempt: int
    idle_timeout_micros: int
    def __init__(self, task_id: _Optional[int] = ..., attempt: _Optional[int] = ..., idle_timeout_micros: _Optional[int] = ...) -> None: ...

class PingRequest(_message.Message):
    __slots__ = ("worker_id",)
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    def __init__(self, worker_id: _Optional[str] = ...) -> None: ...

class AttemptUpdate(_message.Message):
    __slots__ = ("claim_id", "task_id", "log_line", "progress", "checkpoint", "children", "delivery_id", "step_record", "step_call")
    CLAIM_ID_FIELD_NUMBER: _ClassVar[int]
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    LOG_LINE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    CHILDREN_FIELD_NUMBER: _ClassVar[int]
    DELIVERY_ID_FIELD_NUMBER: _ClassVar[int]
    STEP_RECORD_FIELD_NUMBER: _ClassVar[int]
    STEP_CALL_FIELD_NUMBER: _ClassVar[int]
    claim_id: int
    task_id: int
    log_line: LogLine
    progress: Progress
    checkpoint: bytes
    children: ChildTaskChunk
    delivery_id: int
    step_record: StepRecord
    step_call: StepCall
    def __init__(self, claim_id: _Optional[int] = ..., task_id: _Optional[int] = ..., log_line: _Optional[_Union[LogLine, _Mapping]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., checkpoint: _Optional[bytes] = ..., children: _Optional[_Union[ChildTaskChunk, _Mapping]] = ..., delivery_id: _Optional[int] = ..., step_record: _Optional[_Union[StepRecord, _Mapping]] = ..., step_call: _Optional[_Union[StepCall, _Mapping]] = ...) -> None: ...

class ChildTaskChunk(_message.Message):
    __slots__ = ("first_index", "function", "payloads", "error")
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    PAYLOADS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    first_index: int
    function: str
    payloads: _containers.RepeatedScalarFieldContainer[bytes]
    error: str
    def __init__(self, first_index: _Optional[int] = ..., function: _Optional[str] = ..., payloads: _Optional[_Iterable[bytes]] = ..., error: _Optional[str] = ...) -> None: ...

class LogLine(_message.Message):
    __slots__ = ("number", "time", "level", "text")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    number: int
    time: int
    level: LogLevel
    text: str
    def __init__(self, number: _Optional[int] = ..., time: _Optional[int] = ..., level: _Optional[_Union[LogLevel, str]] = ..., text: _Optional[str] = ...) -> None: ...

class AttemptResult(_message.Message):
    __slots__ = ("claim_id", "task_id", "outcome", "queue_duration_micros", "run_duration_micros", "result", "error", "retry_delay_micros", "resume_conditions")
    CLAIM_ID_FIELD_NUMBER: _ClassVar[int]
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    QUEUE_DURATION_MICROS_FIELD_NUMBER: _ClassVar[int]
    RUN_DURATION_MICROS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    RETRY_DELAY_MICROS_FIELD_NUMBER: _ClassVar[int]
    RESUME_CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    claim_id: int
    task_id: int
    outcome: Outcome
    queue_duration_micros: int
    run_duration_micros: int
    result: bytes
    error: str
    retry_delay_micros: int
    resume_conditions: _containers.RepeatedCompositeFieldContainer[ResumeCondition]
    def __init__(self, claim_id: _Optional[int] = ..., task_id: _Optional[int] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., queue_duration_micros: _Optional[int] = ..., run_duration_micros: _Optional[int] = ..., result: _Optional[bytes] = ..., error: _Optional[str] = ..., retry_delay_micros: _Optional[int] = ..., resume_conditions: _Optional[_Iterable[_Union[ResumeCondition, _Mapping]]] = ...) -> None: ...

class WorkerStatusReply(_message.Message):
    __slots__ = ("stops", "claim_watermark", "must_rejoin", "lease_extension_micros", "step_receipts", "step_decisions", "fencing_timeouts_micros")
    class FencingTimeoutsMicrosEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    STOPS_FIELD_NUMBER: _ClassVar[int]
    CLAIM_WATERMARK_FIELD_NUMBER: _ClassVar[int]
    MUST_REJOIN_FIELD_NUMBER: _ClassVar[int]
    LEASE_EXTENSION_MICROS_FIELD_NUMBER: _ClassVar[int]
    STEP_RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    STEP_DECISIONS_FIELD_NUMBER: _ClassVar[int]
    FENCING_TIMEOUTS_MICROS_FIELD_NUMBER: _ClassVar[int]
    stops: _containers.RepeatedCompositeFieldContainer[StopRequest]
    claim_watermark: int
    must_rejoin: bool
    lease_extension_micros: int
    step_receipts: _containers.RepeatedCompositeFieldContainer[StepReceipt]
    step_decisions: _containers.RepeatedCompositeFieldContainer[StepDecision]
    fencing_timeouts_micros: _containers.ScalarMap[int, int]
    def __init__(self, stops: _Optional[_Iterable[_Union[StopRequest, _Mapping]]] = ..., claim_watermark: _Optional[int] = ..., must_rejoin: _Optional[bool] = ..., lease_extension_micros: _Optional[int] = ..., step_receipts: _Optional[_Iterable[_Union[StepReceipt, _Mapping]]] = ..., step_decisions: _Optional[_Iterable[_Union[StepDecision, _Mapping]]] = ..., fencing_timeouts_micros: _Optional[_Mapping[int, int]] = ...) -> None: ...

class StepCall(_message.Message):
    __slots__ = ("number", "kind", "name", "is_concurrent", "duration_micros", "wake_at", "targets", "child", "max_attempts", "backoff", "run")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    IS_CONCURRENT_FIELD_NUMBER: _ClassVar[int]
    DURATION_MICROS_FIELD_NUMBER: _ClassVar[int]
    WAKE_AT_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    CHILD_FIELD_NUMBER: _ClassVar[int]
    MAX_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    BACKOFF_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    number: int
    kind: StepKind
    name: str
    is_concurrent: bool
    duration_micros: int
    wake_at: int
    targets: _containers.RepeatedScalarFieldContainer[str]
    child: Submission
    max_attempts: int
    backoff: bytes
    run: StepRun
    def __init__(self, number: _Optional[int] = ..., kind: _Optional[_Union[StepKind, str]] = ..., name: _Optional[str] = ..., is_concurrent: _Optional[bool] = ..., duration_micros: _Optional[int] = ..., wake_at: _Optional[int] = ..., targets: _Optional[_Iterable[str]] = ..., child: _Optional[_Union[Submission, _Mapping]] = ..., max_attempts: _Optional[int] = ..., backoff: _Optional[bytes] = ..., run: _Optional[_Union[StepRun, _Mapping]] = ...) -> None: ...

class StepRun(_message.Message):
    __slots__ = ("outcome", "result", "error", "duration_micros", "retry_delay_micros")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    DURATION_MICROS_FIELD_NUMBER: _ClassVar[int]
    RETRY_DELAY_MICROS_FIELD_NUMBER: _ClassVar[int]
    outcome: Outcome
    result: bytes
    error: str
    duration_micros: int
    retry_delay_micros: int
    def __init__(self, outcome: _Optional[_Union[Outcome, str]] = ..., result: _Optional[bytes] = ..., error: _Optional[str] = ..., duration_micros: _Optional[int] = ..., retry_delay_micros: _Optional[int] = ...) -> None: ...

class StepDecision(_message.Message):
    __slots__ = ("action", "result", "signal_name", "child_id", "child_state", "error", "is_permanent", "is_timeout", "resume_condition", "wait_micros", "idle_timeout_micros", "min_notice_length")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_NAME_FIELD_NUMBER: _ClassVar[int]
    CHILD_ID_FIELD_NUMBER: _ClassVar[int]
    CHILD_STATE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    IS_PERMANENT_FIELD_NUMBER: _ClassVar[int]
    IS_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    RESUME_CONDITION_FIELD_NUMBER: _ClassVar[int]
    WAIT_MICROS_FIELD_NUMBER: _ClassVar[int]
    IDLE_TIMEOUT_MICROS_FIELD_NUMBER: _ClassVar[int]
    MIN_NOTICE_LENGTH_FIELD_NUMBER: _ClassVar[int]
    action: StepAction
    result: bytes
    signal_name: str
    child_id: int
    child_state: TaskState
    error: str
    is_permanent: bool
    is_timeout: bool
    resume_condition: ResumeCondition
    wait_micros: int
    idle_timeout_micros: int
    min_notice_length: int
    def __init__(self, action: _Optional[_Union[StepAction, str]] = ..., result: _Optional[bytes] = ..., signal_name: _Optional[str] = ..., child_id: _Optional[int] = ..., child_state: _Optional[_Union[TaskState, str]] = ..., error: _Optional[str] = ..., is_permanent: _Optional[bool] = ..., is_timeout: _Optional[bool] = ..., resume_condition: _Optional[_Union[ResumeCondition, _Mapping]] = ..., wait_micros: _Optional[int] = ..., idle_timeout_micros: _Optional[int] = ..., min_notice_length: _Optional[int] = ...) -> None: ...

class StepListRequest(_message.Message):
    __slots__ = ("task_id", "cursor")
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    task_id: int
    cursor: int
    def __init__(self, task_id: _Optional[int] = ..., cursor: _Optional[int] = ...) -> None: ...

class StepPage(_message.Message):
    __slots__ = ("steps", "next_cursor")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[RecordedStep]
    next_cursor: int
    def __init__(self, steps: _Optional[_Iterable[_Union[RecordedStep, _Mapping]]] = ..., next_cursor: _Optional[int] = ...) -> None: ...

class RecordedStep(_message.Message):
    __slots__ = ("name", "kind", "decision")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: StepKind
    decision: StepDecision
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[StepKind, str]] = ..., decision: _Optional[_Union[StepDecision, _Mapping]] = ...) -> None: ...

class JournalEntry(_message.Message):
    __slots__ = ("kind", "name", "target", "compensation", "duration_micros", "wake_at", "child_id", "is_final", "is_concurrent", "error", "result", "number", "attempt", "time", "state")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    COMPENSATION_FIELD_NUMBER: _ClassVar[int]
    DURATION_MICROS_FIELD_NUMBER: _ClassVar[int]
    WAKE_AT_FIELD_NUMBER: _ClassVar[int]
    CHILD_ID_FIELD_NUMBER: _ClassVar[int]
    IS_FINAL_FIELD_NUMBER: _ClassVar[int]
    IS_CONCURRENT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    kind: EntryKind
    name: str
    target: str
    compensation: str
    duration_micros: int
    wake_at: int
    child_id: int
    is_final: bool
    is_concurrent: bool
    error: str
    result: bytes
    number: int
    attempt: int
    time: int
    state: TaskState
    def __init__(self, kind: _Optional[_Union[EntryKind, str]] = ..., name: _Optional[str] = ..., target: _Optional[str] = ..., compensation: _Optional[str] = ..., duration_micros: _Optional[int] = ..., wake_at: _Optional[int] = ..., child_id: _Optional[int] = ..., is_final: _Optional[bool] = ..., is_concurrent: _Optional[bool] = ..., error: _Optional[str] = ..., result: _Optional[bytes] = ..., number: _Optional[int] = ..., attempt: _Optional[int] = ..., time: _Optional[int] = ..., state: _Optional[_Union[TaskState, str]] = ...) -> None: ...

class StepRecord(_message.Message):
    __slots__ = ("number", "entry", "wake_after_micros", "child", "announces_compensations", "rejection")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    WAKE_AFTER_MICROS_FIELD_NUMBER: _ClassVar[int]
    CHILD_FIELD_NUMBER: _ClassVar[int]
    ANNOUNCES_COMPENSATIONS_FIELD_NUMBER: _ClassVar[int]
    REJECTION_FIELD_NUMBER: _ClassVar[int]
    number: int
    entry: JournalEntry
    wake_after_micros: int
    child: Submission
    announces_compensations: bool
    rejection: str
    def __init__(self, number: _Optional[int] = ..., entry: _Optional[_Union[JournalEntry, _Mapping]] = ..., wake_after_micros: _Optional[int] = ..., child: _Optional[_Union[Submission, _Mapping]] = ..., announces_compensations: _Optional[bool] = ..., rejection: _Optional[str] = ...) -> None: ...

class StepReceipt(_message.Message):
    __slots__ = ("update_index", "entry_number", "time", "wake_at", "child_id")
    UPDATE_INDEX_FIELD_NUMBER: _ClassVar[int]
    ENTRY_NUMBER_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    WAKE_AT_FIELD_NUMBER: _ClassVar[int]
    CHILD_ID_FIELD_NUMBER: _ClassVar[int]
    update_index: int
    entry_number: int
    time: int
    wake_at: int
    child_id: int
    def __init__(self, update_index: _Optional[int] = ..., entry_number: _Optional[int] = ..., time: _Optional[int] = ..., wake_at: _Optional[int] = ..., child_id: _Optional[int] = ...) -> None: ...

class ResumeCondition(_message.Message):
    __slots__ = ("journal_length", "wake_at", "signals", "ended_child_count")
    JOURNAL_LENGTH_FIELD_NUMBER: _ClassVar[int]
    WAKE_AT_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    ENDED_CHILD_COUNT_FIELD_NUMBER: _ClassVar[int]
    journal_length: int
    wake_at: int
    signals: _containers.RepeatedScalarFieldContainer[str]
    ended_child_count: int
    def __init__(self, journal_length: _Optional[int] = ..., wake_at: _Optional[int] = ..., signals: _Optional[_Iterable[str]] = ..., ended_child_count: _Optional[int] = ...) -> None: ...

class JournalNotice(_message.Message):
    __slots__ = ("claim_id", "task_id", "journal_length")
    CLAIM_ID_FIELD_NUMBER: _ClassVar[int]
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_LENGTH_FIELD_NUMBER: _ClassVar[int]
    claim_id: int
    task_id: int
    journal_length: int
    def __init__(self, claim_id: _Optional[int] = ..., task_id: _Optional[int] = ..., journal_length: _Optional[int] = ...) -> None: ...

class JournalRequest(_message.Message):
    __slots__ = ("task_id", "after")
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    task_id: int
    after: int
    def __init__(self, task_id: _Optional[int] = ..., after: _Optional[int] = ...) -> None: ...

class JournalPage(_message.Message):
    __slots__ = ("entries", "has_more")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    HAS_MORE_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[JournalEntry]
    has_more: bool
    def __init__(self, entries: _Optional[_Iterable[_Union[JournalEntry, _Mapping]]] = ..., has_more: _Optional[bool] = ...) -> None: ...

class SignalRequest(_message.Message):
    __slots__ = ("task_id", "function", "idempotent_id", "name", "payload", "dedup_id")
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENT_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    DEDUP_ID_FIELD_NUMBER: _ClassVar[int]
    task_id: int
    function: str
    idempotent_id: str
    name: str
    payload: bytes
    dedup_id: str
    def __init__(self, task_id: _Optional[int] = ..., function: _Optional[str] = ..., idempotent_id: _Optional[str] = ..., name: _Optional[str] = ..., payload: _Optional[bytes] = ..., dedup_id: _Optional[str] = ...) -> None: ...

class SignalReply(_message.Message):
    __slots__ = ("task_id", "is_duplicate")
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    IS_DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    task_id: int
    is_duplicate: bool
    def __init__(self, task_id: _Optional[int] = ..., is_duplicate: _Optional[bool] = ...) -> None: ...

class EventPage(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("kind", "name", "state", "batch_id", "task_id", "scheduled_at", "reason", "task_count", "succeeded_count", "dead_count", "cancelled_count", "attempt_count", "idempotent_id", "biz_no")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_AT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    TASK_COUNT_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_COUNT_FIELD_NUMBER: _ClassVar[int]
    DEAD_COUNT_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_COUNT_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_COUNT_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENT_ID_FIELD_NUMBER: _ClassVar[int]
    BIZ_NO_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    state: str
    batch_id: int
    task_id: int
    scheduled_at: int
    reason: str
    task_count: int
    succeeded_count: int
    dead_count: int
    cancelled_count: int
    attempt_count: int
    idempotent_id: str
    biz_no: str
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ..., state: _Optional[str] = ..., batch_id: _Optional[int] = ..., task_id: _Optional[int] = ..., scheduled_at: _Optional[int] = ..., reason: _Optional[str] = ..., task_count: _Optional[int] = ..., succeeded_count: _Optional[int] = ..., dead_count: _Optional[int] = ..., cancelled_count: _Optional[int] = ..., attempt_count: _Optional[int] = ..., idempotent_id: _Optional[str] = ..., biz_no: _Optional[str] = ...) -> None: ...
