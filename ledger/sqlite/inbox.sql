-- Applications insert tasks here. A rejected row is kept, with the reason in error_text.
CREATE TABLE rondo_inbox (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  group_name    TEXT NOT NULL DEFAULT 'default' CHECK (group_name <> ''),
  function_name TEXT,
  idempotent_id TEXT,
  run_at        TEXT,
  error_text    TEXT,
  payload       TEXT,
  -- A node must read a row to reject it, so the database itself rejects a row that is far too large.
  CONSTRAINT rondo_inbox_payload_is_at_most_8_mib CHECK (length(CAST(payload AS BLOB)) <= 8388608),
  CONSTRAINT rondo_inbox_names_are_at_most_4000_bytes CHECK (length(CAST(
    group_name || coalesce(function_name, '') || coalesce(idempotent_id, '') || coalesce(run_at, '') AS BLOB)) <= 4000)
);
