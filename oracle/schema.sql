-- Rondo's ledger, for Oracle 19c or later, with the character set AL32UTF8.
-- A node that does not own these needs SELECT, INSERT, UPDATE and DELETE on them; an application, INSERT on rondo_inbox.
-- Times are microseconds since 1970, durations nanoseconds. An index leaves out the rows in which its columns are NULL.

CREATE TABLE rondo_group (
  group_no       NUMBER(19) PRIMARY KEY,
  name           VARCHAR2(100 BYTE) NOT NULL UNIQUE,
  schema_version NUMBER(19) NOT NULL,
  epoch          NUMBER(19) NOT NULL,
  owner_node     VARCHAR2(100 BYTE),
  last_task      NUMBER(19) NOT NULL,
  last_claim     NUMBER(19) NOT NULL,
  last_job       NUMBER(19) NOT NULL,
  last_batch     NUMBER(19) NOT NULL,
  last_event     NUMBER(19) NOT NULL,
  disabled       NUMBER(19),
  create_scenes  NUMBER(19)
);

CREATE TABLE rondo_node (
  name       VARCHAR2(100 BYTE) NOT NULL,
  run_id     VARCHAR2(100 BYTE) NOT NULL,
  http_url   VARCHAR2(400 BYTE) NOT NULL,
  route      VARCHAR2(400 BYTE),
  admin_hash VARCHAR2(100 BYTE) NOT NULL,
  started_at NUMBER(19) NOT NULL,
  beat       NUMBER(19) NOT NULL,
  phase      VARCHAR2(100 BYTE) NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE rondo_secret (
  name   VARCHAR2(100 BYTE) NOT NULL,
  secret VARCHAR2(100 BYTE) NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE rondo_token (
  group_no   NUMBER(19) NOT NULL,
  name       VARCHAR2(100 BYTE) NOT NULL,
  token_hash VARCHAR2(100 BYTE) NOT NULL UNIQUE,
  roles      VARCHAR2(100 BYTE) NOT NULL,
  created_at NUMBER(19) NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_function (
  group_no NUMBER(19) NOT NULL,
  name     VARCHAR2(100 BYTE) NOT NULL,
  document BLOB NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_channel (
  group_no NUMBER(19) NOT NULL,
  name     VARCHAR2(100 BYTE) NOT NULL,
  document BLOB NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_alert (
  group_no NUMBER(19) NOT NULL,
  name     VARCHAR2(100 BYTE) NOT NULL,
  document BLOB NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_task (
  id            NUMBER(19) PRIMARY KEY,
  state         NUMBER(19) NOT NULL,
  dead_id       NUMBER(19),
  suspended_id  NUMBER(19),
  due_at        NUMBER(19) NOT NULL,
  not_before    NUMBER(19),
  group_no      NUMBER(19) NOT NULL,
  function_name VARCHAR2(100 BYTE) NOT NULL,
  span          NUMBER(19) NOT NULL,
  created_at    NUMBER(19) NOT NULL,
  scheduled_at  NUMBER(19) NOT NULL,
  expires_at    NUMBER(19),
  ended_at      NUMBER(19),
  idempotent_id VARCHAR2(255 BYTE),
  live_key      VARCHAR2(400 BYTE),
  dedup_for     NUMBER(19),
  kind          NUMBER(19),
  biz_no        VARCHAR2(255 BYTE),
  trace_context VARCHAR2(600 BYTE),
  flow_key      VARCHAR2(255 BYTE),
  priority      NUMBER(19),
  batch_id      NUMBER(19),
  shard_no      NUMBER(19),
  parent_id     NUMBER(19),
  target        VARCHAR2(100 BYTE),
  routing_key   VARCHAR2(255 BYTE),
  failures      NUMBER(19) NOT NULL,
  losses        NUMBER(19) NOT NULL,
  retried_at    NUMBER(19),
  attempt       NUMBER(19) NOT NULL,
  worker        VARCHAR2(100 BYTE),
  started_at    NUMBER(19),
  stopped_at    NUMBER(19),
  outcome       NUMBER(19),
  error_text    VARCHAR2(4000 BYTE),
  progress      NUMBER(19),
  progress_note VARCHAR2(4000 BYTE),
  saved_state   BLOB,
  result        BLOB,
  payload       BLOB
);
CREATE UNIQUE INDEX rondo_task_key ON rondo_task (live_key);
CREATE INDEX rondo_task_expiry ON rondo_task (expires_at);
CREATE INDEX rondo_task_dead ON rondo_task (dead_id);
CREATE INDEX rondo_task_suspended ON rondo_task (suspended_id);
CREATE INDEX rondo_task_biz_no ON rondo_task (biz_no);
CREATE INDEX rondo_task_report ON rondo_task (idempotent_id);

CREATE TABLE rondo_span (
  group_no      NUMBER(19) NOT NULL,
  function_name VARCHAR2(100 BYTE) NOT NULL,
  batch_id      NUMBER(19) NOT NULL,
  due_at        NUMBER(19) NOT NULL,
  first_id      NUMBER(19) NOT NULL,
  last_id       NUMBER(19) NOT NULL,
  PRIMARY KEY (group_no, function_name, batch_id, due_at, first_id)
);

CREATE TABLE rondo_block (
  function_name VARCHAR2(100 BYTE) NOT NULL,
  first_id      NUMBER(19) NOT NULL,
  PRIMARY KEY (function_name, first_id)
);
CREATE INDEX rondo_block_first ON rondo_block (first_id);

CREATE TABLE rondo_meter (
  group_no  NUMBER(19) NOT NULL,
  name      VARCHAR2(356 BYTE) NOT NULL,
  rested_at NUMBER(19) NOT NULL,
  PRIMARY KEY (group_no, name)
);
CREATE INDEX rondo_meter_rested ON rondo_meter (group_no, rested_at);

CREATE TABLE rondo_debounce (
  group_no NUMBER(19) NOT NULL,
  name     VARCHAR2(356 BYTE) NOT NULL,
  task_id  NUMBER(19) NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_tally (
  group_no      NUMBER(19) NOT NULL,
  function_name VARCHAR2(100 BYTE) NOT NULL,
  live          NUMBER(19) NOT NULL,
  dead          NUMBER(19) NOT NULL,
  PRIMARY KEY (group_no, function_name)
);

CREATE TABLE rondo_claim (
  group_no      NUMBER(19) NOT NULL,
  id            NUMBER(19) NOT NULL,
  worker        VARCHAR2(100 BYTE) NOT NULL,
  function_name VARCHAR2(100 BYTE) NOT NULL,
  granted_at    NUMBER(19) NOT NULL,
  timeout       NUMBER(19) NOT NULL,
  lease         NUMBER(19) NOT NULL,
  kept_until    NUMBER(19) NOT NULL,
  grants        BLOB,
  PRIMARY KEY (group_no, id)
);

CREATE TABLE rondo_attempt (
  task_id    NUMBER(19) NOT NULL,
  attempt    NUMBER(19) NOT NULL,
  worker     VARCHAR2(100 BYTE),
  started_at NUMBER(19),
  stopped_at NUMBER(19),
  outcome    NUMBER(19),
  error_text VARCHAR2(4000 BYTE),
  PRIMARY KEY (task_id, attempt)
);

CREATE TABLE rondo_log (
  task_id   NUMBER(19) NOT NULL,
  attempt   NUMBER(19) NOT NULL,
  line_no   NUMBER(19) NOT NULL,
  logged_at NUMBER(19) NOT NULL,
  severity  NUMBER(19) NOT NULL,
  line_text VARCHAR2(4000 BYTE),
  PRIMARY KEY (task_id, attempt, line_no)
);

CREATE TABLE rondo_client (
  group_no NUMBER(19) NOT NULL,
  id       VARCHAR2(100 BYTE) NOT NULL,
  seen_at  NUMBER(19) NOT NULL,
  settled  NUMBER(19) NOT NULL,
  replies  BLOB,
  PRIMARY KEY (group_no, id)
);

CREATE TABLE rondo_job (
  id         NUMBER(19) PRIMARY KEY,
  group_no   NUMBER(19) NOT NULL,
  name       VARCHAR2(101 BYTE) NOT NULL,
  paused     NUMBER(19),
  declared   BLOB,
  overridden BLOB,
  UNIQUE (group_no, name)
);

CREATE TABLE rondo_cursor (
  id           NUMBER(19) PRIMARY KEY,
  next_at      NUMBER(19) NOT NULL,
  last_at      NUMBER(19) NOT NULL,
  last_batch   NUMBER(19) NOT NULL,
  succeeded_at NUMBER(19) NOT NULL
);

CREATE TABLE rondo_batch (
  id            NUMBER(19) PRIMARY KEY,
  state         NUMBER(19) NOT NULL,
  live_id       NUMBER(19),
  failed_id     NUMBER(19),
  run_id        NUMBER(19),
  stopping      NUMBER(19),
  failing       NUMBER(19),
  bucket        NUMBER(19) NOT NULL,
  job_id        NUMBER(19) NOT NULL,
  job_name      VARCHAR2(101 BYTE) NOT NULL,
  function_name VARCHAR2(100 BYTE),
  trigger_kind  VARCHAR2(100 BYTE) NOT NULL,
  batch_mode    VARCHAR2(100 BYTE) NOT NULL,
  scheduled_at  NUMBER(19) NOT NULL,
  fired_for     NUMBER(19),
  -- Rows collide in a unique index unless all of its columns are NULL.
  fired_job     NUMBER(19) GENERATED ALWAYS AS (CASE WHEN fired_for IS NOT NULL THEN job_id END),
  created_at    NUMBER(19) NOT NULL,
  started_at    NUMBER(19),
  ended_at      NUMBER(19),
  for_run       NUMBER(19),
  deadline      NUMBER(19),
  first_task    NUMBER(19) NOT NULL,
  last_task     NUMBER(19) NOT NULL,
  tasks         NUMBER(19) NOT NULL,
  succeeded     NUMBER(19) NOT NULL,
  dead          NUMBER(19) NOT NULL,
  cancelled     NUMBER(19) NOT NULL,
  other_names   VARCHAR2(4000 BYTE),
  reduce_with   VARCHAR2(100 BYTE),
  reducer       NUMBER(19),
  owed          NUMBER(19),
  retried_at    NUMBER(19),
  skipped       NUMBER(19),
  skipped_until NUMBER(19),
  reason        VARCHAR2(4000 BYTE),
  args          BLOB
);
CREATE UNIQUE INDEX rondo_batch_firing ON rondo_batch (fired_for, fired_job);
CREATE INDEX rondo_batch_job ON rondo_batch (bucket, job_name, id);
CREATE INDEX rondo_batch_live ON rondo_batch (live_id);
CREATE INDEX rondo_batch_failed ON rondo_batch (failed_id);
CREATE INDEX rondo_batch_run ON rondo_batch (run_id);

CREATE TABLE rondo_brood (
  batch_id      NUMBER(19) NOT NULL,
  parent_id     NUMBER(19) NOT NULL,
  first_no      NUMBER(19) NOT NULL,
  accepted      NUMBER(19) NOT NULL,
  function_name VARCHAR2(100 BYTE) NOT NULL,
  payloads      BLOB NOT NULL,
  PRIMARY KEY (batch_id, parent_id, first_no)
);

CREATE TABLE rondo_step (
  run_id     NUMBER(19) NOT NULL,
  step_no    NUMBER(19) NOT NULL,
  state      NUMBER(19) NOT NULL,
  task_id    NUMBER(19),
  batch_id   NUMBER(19),
  chosen     VARCHAR2(100 BYTE),
  fatal      NUMBER(19),
  started_at NUMBER(19),
  ended_at   NUMBER(19),
  succeeded  NUMBER(19),
  failed     NUMBER(19),
  listed     NUMBER(19),
  oversize   NUMBER(19),
  error_text VARCHAR2(4000 BYTE),
  document   BLOB NOT NULL,
  result     BLOB,
  PRIMARY KEY (run_id, step_no)
);

CREATE TABLE rondo_audit (
  group_no   NUMBER(19) NOT NULL,
  created_at NUMBER(19) NOT NULL,
  nonce      NUMBER(19) NOT NULL,
  who        VARCHAR2(200 BYTE) NOT NULL,
  via        VARCHAR2(100 BYTE) NOT NULL,
  action     VARCHAR2(100 BYTE) NOT NULL,
  kind       VARCHAR2(100 BYTE) NOT NULL,
  name       VARCHAR2(100 BYTE) NOT NULL,
  old_value  BLOB,
  new_value  BLOB,
  PRIMARY KEY (group_no, created_at, nonce)
);

CREATE TABLE rondo_event (
  id         NUMBER(19) PRIMARY KEY,
  first_id   NUMBER(19) NOT NULL,
  created_at NUMBER(19) NOT NULL,
  events     BLOB NOT NULL
);

-- Applications insert tasks here. A row that is refused stays, with its reason in error_text.
CREATE TABLE rondo_inbox (
  id            NUMBER(19) GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  group_name    VARCHAR2(400 BYTE) DEFAULT 'default' NOT NULL,
  function_name VARCHAR2(400 BYTE),
  idempotent_id VARCHAR2(1000 BYTE),
  run_at        TIMESTAMP WITH TIME ZONE,
  error_text    VARCHAR2(4000 BYTE),
  payload       CLOB
);
CREATE INDEX rondo_inbox_due ON rondo_inbox (error_text, group_name, id);

CREATE OR REPLACE VIEW rondo_inbox_rows AS SELECT
  id, group_name, function_name, idempotent_id, error_text,
  TO_CHAR(run_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.FF6"Z"') AS run_at,
  payload
FROM rondo_inbox;

CREATE TABLE rondo_schema (version NUMBER(19) PRIMARY KEY);
INSERT INTO rondo_schema (version) VALUES (1);
