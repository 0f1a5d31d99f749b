-- Applications insert tasks here. A rejected row is kept, with the reason in error_text.
CREATE TABLE rondo_inbox (
  id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  group_name    text NOT NULL DEFAULT 'default' CHECK (group_name <> ''),
  function_name text,
  idempotent_id text,
  run_at        timestamptz,
  error_text    text,
  payload       text,
  -- A node must read a row to reject it, so the database itself rejects a row that is far too large.
  CONSTRAINT rondo_inbox_payload_is_at_most_8_mib CHECK (octet_length(payload) <= 8388608),
  CONSTRAINT rondo_inbox_names_are_at_most_4000_bytes CHECK (
    octet_length(group_name || coalesce(function_name, '') || coalesce(idempotent_id, '')) <= 4000)
);
