-- Rondo's ledger, for PostgreSQL 13 or later.
-- A node that does not own these needs SELECT, INSERT, UPDATE and DELETE on them; an application, INSERT on rondo_inbox.
-- Times are microseconds since 1970, durations nanoseconds. Empty text and bytes are NULL.

CREATE TABLE rondo_group (
  group_no       bigint PRIMARY KEY,
  name           text COLLATE "C" NOT NULL UNIQUE,
  schema_version bigint NOT NULL,
  epoch          bigint NOT NULL,
  owner_node     text COLLATE "C",
  last_task      bigint NOT NULL,
  last_claim     bigint NOT NULL,
  last_job       bigint NOT NULL,
  last_batch     bigint NOT NULL,
  last_event     bigint NOT NULL,
  disabled       bigint,
  create_scenes  bigint
);

CREATE TABLE rondo_node (
  name       text COLLATE "C" NOT NULL,
  run_id     text COLLATE "C" NOT NULL,
  http_url   text COLLATE "C" NOT NULL,
  route      text COLLATE "C",
  admin_hash text COLLATE "C" NOT NULL,
  started_at bigint NOT NULL,
  beat       bigint NOT NULL,
  phase      text COLLATE "C" NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE rondo_secret (
  name   text COLLATE "C" NOT NULL,
  secret text COLLATE "C" NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE rondo_token (
  group_no   bigint NOT NULL,
  name       text COLLATE "C" NOT NULL,
  token_hash text COLLATE "C" NOT NULL UNIQUE,
  roles      text COLLATE "C" NOT NULL,
  created_at bigint NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_function (
  group_no bigint NOT NULL,
  name     text COLLATE "C" NOT NULL,
  document bytea NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_channel (
  group_no bigint NOT NULL,
  name     text COLLATE "C" NOT NULL,
  document bytea NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_alert (
  group_no bigint NOT NULL,
  name     text COLLATE "C" NOT NULL,
  document bytea NOT NULL,
  PRIMARY KEY (group_no, name)
);

-- Half of each page is left free, so that a task's one update stays on it and touches no index.
CREATE TABLE rondo_task (
  id            bigint PRIMARY KEY,
  state         bigint NOT NULL,
  dead_id       bigint,
  suspended_id  bigint,
  due_at        bigint NOT NULL,
  not_before    bigint,
  group_no      bigint NOT NULL,
  function_name text COLLATE "C" NOT NULL,
  span          bigint NOT NULL,
  created_at    bigint NOT NULL,
  scheduled_at  bigint NOT NULL,
  expires_at    bigint,
  ended_at      bigint,
  idempotent_id text COLLATE "C",
  live_key      text COLLATE "C",
  dedup_for     bigint,
  kind          bigint,
  biz_no        text COLLATE "C",
  trace_context text COLLATE "C",
  flow_key      text COLLATE "C",
  priority      bigint,
  batch_id      bigint,
  shard_no      bigint,
  parent_id     bigint,
  target        text COLLATE "C",
  routing_key   text COLLATE "C",
  failures      bigint NOT NULL,
  losses        bigint NOT NULL,
  retried_at    bigint,
  attempt       bigint NOT NULL,
  worker        text COLLATE "C",
  started_at    bigint,
  stopped_at    bigint,
  outcome       bigint,
  error_text    text COLLATE "C",
  progress      bigint,
  progress_note text COLLATE "C",
  saved_state   bytea,
  result        bytea,
  payload       bytea
) WITH (fillfactor = 50);
CREATE UNIQUE INDEX rondo_task_key ON rondo_task (live_key) WHERE live_key IS NOT NULL;
CREATE INDEX rondo_task_expiry ON rondo_task (group_no, expires_at, id) WHERE expires_at IS NOT NULL;
CREATE INDEX rondo_task_dead ON rondo_task (dead_id) WHERE dead_id IS NOT NULL;
CREATE INDEX rondo_task_suspended ON rondo_task (suspended_id) WHERE suspended_id IS NOT NULL;
CREATE INDEX rondo_task_biz_no ON rondo_task (biz_no, id) WHERE biz_no IS NOT NULL;
CREATE INDEX rondo_task_report ON rondo_task (idempotent_id, id) WHERE kind = 1;

CREATE TABLE rondo_span (
  group_no      bigint NOT NULL,
  function_name text COLLATE "C" NOT NULL,
  batch_id      bigint NOT NULL,
  due_at        bigint NOT NULL,
  first_id      bigint NOT NULL,
  last_id       bigint NOT NULL,
  PRIMARY KEY (group_no, function_name, batch_id, due_at, first_id)
);

CREATE TABLE rondo_block (
  function_name text COLLATE "C" NOT NULL,
  first_id      bigint NOT NULL,
  PRIMARY KEY (function_name, first_id)
);
CREATE INDEX rondo_block_first ON rondo_block (first_id);

CREATE TABLE rondo_meter (
  group_no  bigint NOT NULL,
  name      text COLLATE "C" NOT NULL,
  rested_at bigint NOT NULL,
  PRIMARY KEY (group_no, name)
);
CREATE INDEX rondo_meter_rested ON rondo_meter (group_no, rested_at);

CREATE TABLE rondo_debounce (
  group_no bigint NOT NULL,
  name     text COLLATE "C" NOT NULL,
  task_id  bigint NOT NULL,
  PRIMARY KEY (group_no, name)
);

CREATE TABLE rondo_tally (
  group_no      bigint NOT NULL,
  function_name text COLLATE "C" NOT NULL,
  live          bigint NOT NULL,
  dead          bigint NOT NULL,
  PRIMARY KEY (group_no, function_name)
);

CREATE TABLE rondo_claim (
  group_no      bigint NOT NULL,
  id            bigint NOT NULL,
  worker        text COLLATE "C" NOT NULL,
  function_name text COLLATE "C" NOT NULL,
  granted_at    bigint NOT NULL,
  timeout       bigint NOT NULL,
  lease         bigint NOT NULL,
  kept_until    bigint NOT NULL,
  grants        bytea,
  PRIMARY KEY (group_no, id)
);

CREATE TABLE rondo_attempt (
  task_id    bigint NOT NULL,
  attempt    bigint NOT NULL,
  worker     text COLLATE "C",
  started_at bigint,
  stopped_at bigint,
  outcome    bigint,
  error_text text COLLATE "C",
  PRIMARY KEY (task_id, attempt)
);

CREATE TABLE rondo_log (
  task_id   bigint NOT NULL,
  attempt   bigint NOT NULL,
  line_no   bigint NOT NULL,
  logged_at bigint NOT NULL,
  severity  bigint NOT NULL,
  line_text text COLLATE "C",
  PRIMARY KEY (task_id, attempt, line_no)
);

CREATE TABLE rondo_client (
  group_no bigint NOT NULL,
  id       text COLLATE "C" NOT NULL,
  seen_at  bigint NOT NULL,
  settled  bigint NOT NULL,
  replies  bytea,
  PRIMARY KEY (group_no, id)
);

CREATE TABLE rondo_job (
  id         bigint PRIMARY KEY,
  group_no   bigint NOT NULL,
  name       text COLLATE "C" NOT NULL,
  paused     bigint,
  declared   bytea,
  overridden bytea,
  UNIQUE (group_no, name)
);

CREATE TABLE rondo_cursor (
  id           bigint PRIMARY KEY,
  next_at      bigint NOT NULL,
  last_at      bigint NOT NULL,
  last_batch   bigint NOT NULL,
  succeeded_at bigint NOT NULL
);

CREATE TABLE rondo_batch (
  id            bigint PRIMARY KEY,
  state         bigint NOT NULL,
  live_id       bigint,
  failed_id     bigint,
  run_id        bigint,
  stopping      bigint,
  failing       bigint,
  bucket        bigint NOT NULL,
  job_id        bigint NOT NULL,
  job_name      text COLLATE "C" NOT NULL,
  function_name text COLLATE "C",
  trigger_kind  text COLLATE "C" NOT NULL,
  batch_mode    text COLLATE "C" NOT NULL,
  scheduled_at  bigint NOT NULL,
  fired_for     bigint,
  created_at    bigint NOT NULL,
  started_at    bigint,
  ended_at      bigint,
  for_run       bigint,
  deadline      bigint,
  first_task    bigint NOT NULL,
  last_task     bigint NOT NULL,
  tasks         bigint NOT NULL,
  succeeded     bigint NOT NULL,
  dead          bigint NOT NULL,
  cancelled     bigint NOT NULL,
  other_names   text COLLATE "C",
  reduce_with   text COLLATE "C",
  reducer       bigint,
  owed          bigint,
  retried_at    bigint,
  skipped       bigint,
  skipped_until bigint,
  reason        text COLLATE "C",
  args          bytea
);
CREATE UNIQUE INDEX rondo_batch_firing ON rondo_batch (fired_for, job_id) WHERE fired_for IS NOT NULL;
CREATE INDEX rondo_batch_job ON rondo_batch (bucket, job_name, id);
CREATE INDEX rondo_batch_live ON rondo_batch (live_id) WHERE live_id IS NOT NULL;
CREATE INDEX rondo_batch_failed ON rondo_batch (failed_id) WHERE failed_id IS NOT NULL;
CREATE INDEX rondo_batch_run ON rondo_batch (run_id) WHERE run_id IS NOT NULL;

CREATE TABLE rondo_brood (
  batch_id      bigint NOT NULL,
  parent_id     bigint NOT NULL,
  first_no      bigint NOT NULL,
  accepted      bigint NOT NULL,
  function_name text COLLATE "C" NOT NULL,
  payloads      bytea NOT NULL,
  PRIMARY KEY (batch_id, parent_id, first_no)
);

CREATE TABLE rondo_step (
  run_id     bigint NOT NULL,
  step_no    bigint NOT NULL,
  state      bigint NOT NULL,
  task_id    bigint,
  batch_id   bigint,
  chosen     text COLLATE "C",
  fatal      bigint,
  started_at bigint,
  ended_at   bigint,
  succeeded  bigint,
  failed     bigint,
  listed     bigint,
  oversize   bigint,
  error_text text COLLATE "C",
  document   bytea NOT NULL,
  result     bytea,
  PRIMARY KEY (run_id, step_no)
);

CREATE TABLE rondo_audit (
  group_no   bigint NOT NULL,
  created_at bigint NOT NULL,
  nonce      bigint NOT NULL,
  who        text COLLATE "C" NOT NULL,
  via        text COLLATE "C" NOT NULL,
  action     text COLLATE "C" NOT NULL,
  kind       text COLLATE "C" NOT NULL,
  name       text COLLATE "C" NOT NULL,
  old_value  bytea,
  new_value  bytea,
  PRIMARY KEY (group_no, created_at, nonce)
);

CREATE TABLE rondo_event (
  id         bigint PRIMARY KEY,
  first_id   bigint NOT NULL,
  created_at bigint NOT NULL,
  events     bytea NOT NULL
);

-- Applications insert tasks here. A row that is refused stays, with its reason in error_text.
CREATE TABLE rondo_inbox (
  id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  group_name    text NOT NULL DEFAULT 'default' CHECK (group_name <> ''),
  function_name text,
  idempotent_id text,
  run_at        timestamptz,
  error_text    text,
  payload       text,
  -- A node has to read a row to refuse it, so one that is far too large must not get in.
  CONSTRAINT rondo_inbox_payload_is_at_most_8_mib CHECK (octet_length(payload) <= 8388608),
  CONSTRAINT rondo_inbox_names_are_at_most_4000_bytes CHECK (
    octet_length(group_name || coalesce(function_name, '') || coalesce(idempotent_id, '')) <= 4000)
);
CREATE INDEX rondo_inbox_due ON rondo_inbox (group_name, id) WHERE error_text IS NULL;

CREATE VIEW rondo_inbox_rows AS SELECT
  id, group_name, function_name, idempotent_id, error_text,
  CASE WHEN run_at BETWEEN '0001-01-02' AND '9999-12-30'
    THEN to_char(run_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') ELSE run_at::text END AS run_at,
  payload
FROM rondo_inbox;

CREATE TABLE rondo_schema (version integer PRIMARY KEY);
INSERT INTO rondo_schema (version) VALUES (1);
