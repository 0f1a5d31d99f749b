-- The submit options of an inbox row, and the index and the view through which a node reads the pending rows.
ALTER TABLE rondo_inbox
  ADD COLUMN biz_no        text,
  ADD COLUMN flow_key      text,
  ADD COLUMN routing_key   text,
  ADD COLUMN priority      bigint,
  ADD COLUMN dedup_for     text,
  ADD COLUMN expires_at    timestamptz,
  ADD COLUMN trace_context text,
  ADD CONSTRAINT rondo_inbox_options_are_at_most_4000_bytes CHECK (octet_length(
    coalesce(biz_no, '') || coalesce(flow_key, '') || coalesce(routing_key, '') || coalesce(dedup_for, '') ||
    coalesce(trace_context, '')) <= 4000);

CREATE INDEX rondo_inbox_pending ON rondo_inbox ((CASE WHEN error_text IS NULL THEN group_name END), id)
  WHERE CASE WHEN error_text IS NULL THEN group_name END IS NOT NULL;

CREATE OR REPLACE VIEW rondo_inbox_rows AS SELECT
  id, group_name, function_name, idempotent_id, error_text,
  CASE WHEN run_at BETWEEN '0001-01-02' AND '9999-12-30'
    THEN to_char(run_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') ELSE run_at::text END AS run_at,
  payload, biz_no, flow_key, routing_key, priority, dedup_for,
  CASE WHEN expires_at BETWEEN '0001-01-02' AND '9999-12-30'
    THEN to_char(expires_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') ELSE expires_at::text END AS expires_at,
  trace_context,
  CASE WHEN error_text IS NULL THEN group_name END AS pending_group
FROM rondo_inbox;
