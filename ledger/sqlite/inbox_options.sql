-- The submit options of an inbox row, and the index and the view through which a node reads the pending rows.
ALTER TABLE rondo_inbox ADD COLUMN biz_no TEXT;
ALTER TABLE rondo_inbox ADD COLUMN flow_key TEXT;
ALTER TABLE rondo_inbox ADD COLUMN routing_key TEXT;
ALTER TABLE rondo_inbox ADD COLUMN priority INTEGER
  CONSTRAINT rondo_inbox_priority_is_an_integer CHECK (typeof(priority) IN ('integer', 'null'));
ALTER TABLE rondo_inbox ADD COLUMN dedup_for TEXT;
ALTER TABLE rondo_inbox ADD COLUMN expires_at TEXT;
ALTER TABLE rondo_inbox ADD COLUMN trace_context TEXT
  CONSTRAINT rondo_inbox_options_are_at_most_4000_bytes CHECK (length(CAST(
    coalesce(biz_no, '') || coalesce(flow_key, '') || coalesce(routing_key, '') || coalesce(dedup_for, '') ||
    coalesce(expires_at, '') || coalesce(trace_context, '') AS BLOB)) <= 4000);

CREATE INDEX rondo_inbox_pending ON rondo_inbox (CASE WHEN error_text IS NULL THEN group_name END);

-- The view adds the time zone to a time in the format of datetime(), which is UTC.
CREATE VIEW rondo_inbox_rows AS SELECT
  id, group_name, function_name, idempotent_id, error_text,
  CASE WHEN run_at LIKE '____-__-__ __:__:__' THEN run_at || 'Z' ELSE run_at END AS run_at,
  payload, biz_no, flow_key, routing_key, priority, dedup_for,
  CASE WHEN expires_at LIKE '____-__-__ __:__:__' THEN expires_at || 'Z' ELSE expires_at END AS expires_at,
  trace_context,
  CASE WHEN error_text IS NULL THEN group_name END AS pending_group
FROM rondo_inbox;
