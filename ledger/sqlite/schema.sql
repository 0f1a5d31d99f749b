-- Times are microseconds since 1970, durations nanoseconds. Empty text and bytes are NULL.

CREATE TABLE rondo_group (
  group_no       INTEGER PRIMARY KEY,
  name           TEXT    NOT NULL UNIQUE,
  schema_version INTEGER NOT NULL,
  epoch          INTEGER NOT NULL, -- rises with each new owner
  owner_node     TEXT,
  last_task      INTEGER NOT NULL,
  last_claim     INTEGER NOT NULL,
  last_job       INTEGER NOT NULL,
  last_batch     INTEGER NOT NULL,
  last_event     INTEGER NOT NULL,
  disabled       INTEGER,
  create_scenes  INTEGER
);

CREATE TABLE rondo_node (
  name       TEXT    NOT NULL,
  run_id     TEXT    NOT NULL, -- new with each start
  http_url   TEXT    NOT NULL,
  route      TEXT,             -- NULL unless it is in a cluster
  admin_hash TEXT    NOT NULL, -- SHA-256 of its admin token
  started_at INTEGER NOT NULL,
  beat       INTEGER NOT NULL, -- rises every second while it lives
  phase      TEXT    NOT NULL,
  PRIMARY KEY (name)
) WITHOUT ROWID;

-- What the nodes of a cluster know each other by.
CREATE TABLE rondo_secret (
  name   TEXT NOT NULL,
  secret TEXT NOT NULL,
  PRIMARY KEY (name)
) WITHOUT ROWID;

CREATE TABLE rondo_token (
  group_no   INTEGER NOT NULL,
  name       TEXT    NOT NULL,
  token_hash TEXT    NOT NULL UNIQUE, -- SHA-256
  roles      TEXT    NOT NULL,
  created_at INTEGER NOT NULL,
  PRIMARY KEY (group_no, name)
) WITHOUT ROWID;

-- These three hold model.Function (scenes too), model.Channel and model.Alert as JSON.
CREATE TABLE rondo_function (
  group_no INTEGER NOT NULL,
  name     TEXT    NOT NULL,
  document BLOB    NOT NULL,
  PRIMARY KEY (group_no, name)
) WITHOUT ROWID;

CREATE TABLE rondo_channel (
  group_no INTEGER NOT NULL,
  name     TEXT    NOT NULL,
  document BLOB    NOT NULL,
  PRIMARY KEY (group_no, name)
) WITHOUT ROWID;

CREATE TABLE rondo_alert (
  group_no INTEGER NOT NULL,
  name     TEXT    NOT NULL,
  document BLOB    NOT NULL,
  PRIMARY KEY (group_no, name)
) WITHOUT ROWID;

-- Documents come last, so that a scan on the other columns stays out of overflow pages.
CREATE TABLE rondo_task (
  id            INTEGER PRIMARY KEY,
  -- 1 scheduled, 2 ready, 4 retrying, 5 suspended, 6 succeeded, 7 dead, 8 cancelled, 9 expired.
  -- A task is running while rondo_claim names it.
  state         INTEGER NOT NULL,
  dead_id       INTEGER,          -- id, while it is dead
  suspended_id  INTEGER,          -- id, while it is suspended
  due_at        INTEGER NOT NULL,
  not_before    INTEGER,          -- when it is due, if it keeps its place while it waits
  group_no      INTEGER NOT NULL,
  function_name TEXT    NOT NULL,
  span          INTEGER NOT NULL, -- first_id of its rondo_span
  created_at    INTEGER NOT NULL,
  scheduled_at  INTEGER NOT NULL,
  expires_at    INTEGER,
  ended_at      INTEGER,
  idempotent_id TEXT,
  live_key      TEXT,             -- group_no/function_name/idempotent_id while the key is held
  dedup_for     INTEGER,
  kind          INTEGER,          -- 1 retry, 2 callback, 3 subscription, 4 alert
  biz_no        TEXT,
  trace_context TEXT,             -- traceparent and tracestate, with a space between them
  flow_key      TEXT,
  priority      INTEGER,
  batch_id      INTEGER,
  shard_no      INTEGER,
  parent_id     INTEGER,          -- the task that emitted it
  target        TEXT,             -- the one worker of a task of a broadcast
  routing_key   TEXT,
  failures      INTEGER NOT NULL,
  losses        INTEGER NOT NULL,
  retried_at    INTEGER,
  attempt       INTEGER NOT NULL, -- the last attempt that ended, from here to error_text
  worker        TEXT,
  started_at    INTEGER,
  stopped_at    INTEGER,
  outcome       INTEGER,
  error_text    TEXT,
  progress      INTEGER,
  progress_note TEXT,
  saved_state   BLOB,             -- the checkpoint
  result        BLOB,
  payload       BLOB,
  -- Room for the first attempt, which each update gives up. A row that grew would split its page.
  spare         BLOB DEFAULT (zeroblob(56))
);
CREATE UNIQUE INDEX rondo_task_key ON rondo_task (live_key) WHERE live_key IS NOT NULL;
CREATE INDEX rondo_task_expiry ON rondo_task (group_no, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX rondo_task_dead ON rondo_task (dead_id) WHERE dead_id IS NOT NULL;
CREATE INDEX rondo_task_suspended ON rondo_task (suspended_id) WHERE suspended_id IS NOT NULL;
CREATE INDEX rondo_task_biz_no ON rondo_task (biz_no) WHERE biz_no IS NOT NULL;
CREATE INDEX rondo_task_report ON rondo_task (idempotent_id) WHERE kind = 1;

-- The queues: each row stands for the live tasks, suspended ones apart, from first_id to last_id that have its due_at.
CREATE TABLE rondo_span (
  group_no      INTEGER NOT NULL,
  function_name TEXT    NOT NULL,
  batch_id      INTEGER NOT NULL, -- 0 for the function's own queue, -1 for its tasks with a key or a priority
  due_at        INTEGER NOT NULL,
  first_id      INTEGER NOT NULL,
  last_id       INTEGER NOT NULL,
  PRIMARY KEY (group_no, function_name, batch_id, due_at, first_id)
) WITHOUT ROWID;

-- The index by function: each row says that one has had a task among the 4,096 ids from first_id on.
CREATE TABLE rondo_block (
  function_name TEXT    NOT NULL,
  first_id      INTEGER NOT NULL,
  PRIMARY KEY (function_name, first_id)
) WITHOUT ROWID;
CREATE INDEX rondo_block_first ON rondo_block (first_id);

-- How far each key has used a slow rate limit.
CREATE TABLE rondo_meter (
  group_no  INTEGER NOT NULL,
  name      TEXT    NOT NULL, -- function_name/flow_key
  rested_at INTEGER NOT NULL, -- in nanoseconds
  PRIMARY KEY (group_no, name)
) WITHOUT ROWID;
CREATE INDEX rondo_meter_rested ON rondo_meter (group_no, rested_at);

-- The newest live task of each debounced key.
CREATE TABLE rondo_debounce (
  group_no INTEGER NOT NULL,
  name     TEXT    NOT NULL, -- function_name/flow_key
  task_id  INTEGER NOT NULL,
  PRIMARY KEY (group_no, name)
) WITHOUT ROWID;

-- How many tasks of each function are live, and how many dead.
CREATE TABLE rondo_tally (
  group_no      INTEGER NOT NULL,
  function_name TEXT    NOT NULL,
  live          INTEGER NOT NULL,
  dead          INTEGER NOT NULL,
  PRIMARY KEY (group_no, function_name)
) WITHOUT ROWID;

CREATE TABLE rondo_claim (
  group_no      INTEGER NOT NULL,
  id            INTEGER NOT NULL,
  worker        TEXT    NOT NULL,
  function_name TEXT    NOT NULL,
  granted_at    INTEGER NOT NULL,
  timeout       INTEGER NOT NULL,
  lease         INTEGER NOT NULL,
  kept_until    INTEGER NOT NULL, -- what a node that was stopping has promised its worker
  grants        BLOB,
  PRIMARY KEY (group_no, id)
) WITHOUT ROWID;

CREATE TABLE rondo_attempt (
  task_id    INTEGER NOT NULL,
  attempt    INTEGER NOT NULL,
  worker     TEXT,
  started_at INTEGER,
  stopped_at INTEGER,
  outcome    INTEGER,
  error_text TEXT,
  PRIMARY KEY (task_id, attempt)
) WITHOUT ROWID;

CREATE TABLE rondo_log (
  task_id   INTEGER NOT NULL,
  attempt   INTEGER NOT NULL,
  line_no   INTEGER NOT NULL,
  logged_at INTEGER NOT NULL,
  severity  INTEGER NOT NULL,
  line_text TEXT,
  PRIMARY KEY (task_id, attempt, line_no)
) WITHOUT ROWID;

-- The replies that an SDK client may ask for again.
CREATE TABLE rondo_client (
  group_no INTEGER NOT NULL,
  id       TEXT    NOT NULL,
  seen_at  INTEGER NOT NULL,
  settled  INTEGER NOT NULL,
  replies  BLOB,
  PRIMARY KEY (group_no, id)
) WITHOUT ROWID;

-- A workflow is a job with ~ before its name, and its runs are batches.
CREATE TABLE rondo_job (
  id         INTEGER PRIMARY KEY,
  group_no   INTEGER NOT NULL,
  name       TEXT    NOT NULL,
  paused     INTEGER,
  declared   BLOB, -- JSON
  overridden BLOB, -- JSON
  UNIQUE (group_no, name)
);

-- How far each job has come.
CREATE TABLE rondo_cursor (
  id           INTEGER PRIMARY KEY,
  next_at      INTEGER NOT NULL, -- the largest integer if it will not fire
  last_at      INTEGER NOT NULL,
  last_batch   INTEGER NOT NULL,
  succeeded_at INTEGER NOT NULL
);

CREATE TABLE rondo_batch (
  id            INTEGER PRIMARY KEY,
  -- 1 waiting, 2 running, 3 succeeded, 4 failed, 5 cancelled, 6 skipped
  state         INTEGER NOT NULL,
  live_id       INTEGER,          -- id, until it ends
  failed_id     INTEGER,          -- id, while it is failed
  run_id        INTEGER,          -- id, if it is the run of a workflow
  stopping      INTEGER,
  failing       INTEGER,          -- a run that is stopping ends as failed
  bucket        INTEGER NOT NULL, -- id / 32768
  job_id        INTEGER NOT NULL,
  job_name      TEXT    NOT NULL,
  function_name TEXT,
  trigger_kind  TEXT    NOT NULL,
  batch_mode    TEXT    NOT NULL,
  scheduled_at  INTEGER NOT NULL,
  fired_for     INTEGER,          -- scheduled_at, unless it was fired by hand
  created_at    INTEGER NOT NULL,
  started_at    INTEGER,
  ended_at      INTEGER,
  for_run       INTEGER,          -- the run whose step it is
  deadline      INTEGER,          -- a run's
  first_task    INTEGER NOT NULL, -- its tasks have ids from here to last_task, and only a map has others between them
  last_task     INTEGER NOT NULL,
  tasks         INTEGER NOT NULL,
  succeeded     INTEGER NOT NULL,
  dead          INTEGER NOT NULL,
  cancelled     INTEGER NOT NULL,
  other_names   TEXT,             -- the further functions of a map, with spaces between them
  reduce_with   TEXT,
  reducer       INTEGER,          -- its task
  owed          INTEGER,          -- tasks that are still in rondo_brood
  retried_at    INTEGER,          -- while its tasks are being retried
  skipped       INTEGER,          -- firings, from scheduled_at to skipped_until
  skipped_until INTEGER,
  reason        TEXT,
  args          BLOB
);
CREATE UNIQUE INDEX rondo_batch_firing ON rondo_batch (fired_for, job_id) WHERE fired_for IS NOT NULL;
CREATE INDEX rondo_batch_job ON rondo_batch (bucket, job_name);
CREATE INDEX rondo_batch_live ON rondo_batch (live_id) WHERE live_id IS NOT NULL;
CREATE INDEX rondo_batch_failed ON rondo_batch (failed_id) WHERE failed_id IS NOT NULL;
CREATE INDEX rondo_batch_run ON rondo_batch (run_id) WHERE run_id IS NOT NULL;

-- The children that tasks have emitted, until they are tasks themselves.
CREATE TABLE rondo_brood (
  batch_id      INTEGER NOT NULL,
  parent_id     INTEGER NOT NULL,
  first_no      INTEGER NOT NULL,
  accepted      INTEGER NOT NULL, -- 1 once the parent has succeeded
  function_name TEXT    NOT NULL,
  payloads      BLOB    NOT NULL, -- each after its length
  PRIMARY KEY (batch_id, parent_id, first_no)
);

-- The steps of the runs that have begun.
CREATE TABLE rondo_step (
  run_id     INTEGER NOT NULL,
  step_no    INTEGER NOT NULL,
  state      INTEGER NOT NULL, -- 0 pending, 1 running, 2 succeeded, 3 failed, 4 skipped, 5 cancelled
  task_id    INTEGER,
  batch_id   INTEGER,
  chosen     TEXT,
  fatal      INTEGER,
  started_at INTEGER,
  ended_at   INTEGER,
  succeeded  INTEGER,
  failed     INTEGER,
  listed     INTEGER,
  oversize   INTEGER,
  error_text TEXT,
  document   BLOB    NOT NULL, -- model.Step as JSON
  result     BLOB,
  PRIMARY KEY (run_id, step_no)
);

-- The changes that people have asked for.
CREATE TABLE rondo_audit (
  group_no   INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  nonce      INTEGER NOT NULL,
  who        TEXT    NOT NULL,
  via        TEXT    NOT NULL,
  action     TEXT    NOT NULL,
  kind       TEXT    NOT NULL,
  name       TEXT    NOT NULL,
  old_value  BLOB,             -- JSON
  new_value  BLOB,             -- JSON
  PRIMARY KEY (group_no, created_at, nonce)
);

-- The outbox: the events of one commit, from first_id to id.
CREATE TABLE rondo_event (
  id         INTEGER PRIMARY KEY,
  first_id   INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  events     BLOB    NOT NULL -- an Events message of wire.proto
);

-- Applications insert tasks here. A row that is refused stays, with its reason in error_text.
CREATE TABLE rondo_inbox (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  group_name    TEXT NOT NULL DEFAULT 'default' CHECK (group_name <> ''),
  function_name TEXT,
  idempotent_id TEXT,
  run_at        TEXT,
  error_text    TEXT,
  payload       TEXT,
  -- A node has to read a row to refuse it, so one that is far too large must not get in.
  CONSTRAINT rondo_inbox_payload_is_at_most_8_mib CHECK (length(CAST(payload AS BLOB)) <= 8388608),
  CONSTRAINT rondo_inbox_names_are_at_most_4000_bytes CHECK (length(CAST(
    group_name || coalesce(function_name, '') || coalesce(idempotent_id, '') || coalesce(run_at, '') AS BLOB)) <= 4000)
);
CREATE INDEX rondo_inbox_due ON rondo_inbox (group_name) WHERE error_text IS NULL;

CREATE VIEW rondo_inbox_rows AS SELECT
  id, group_name, function_name, idempotent_id, error_text,
  CASE WHEN run_at LIKE '____-__-__ __:__:__' THEN run_at || 'Z' ELSE run_at END AS run_at, -- as SQLite writes UTC
  payload
FROM rondo_inbox;
