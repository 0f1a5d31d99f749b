-- The submit options of an inbox row, and the index and the view through which a node reads the pending rows.
ALTER TABLE rondo_inbox ADD (
  biz_no        VARCHAR2(1000 BYTE),
  flow_key      VARCHAR2(1000 BYTE),
  routing_key   VARCHAR2(1000 BYTE),
  priority      NUMBER(18),
  dedup_for     VARCHAR2(100 BYTE),
  expires_at    TIMESTAMP WITH TIME ZONE,
  trace_context VARCHAR2(1000 BYTE)
);
ALTER TABLE rondo_inbox ADD (
  pending_group VARCHAR2(400 BYTE) GENERATED ALWAYS AS (CASE WHEN error_text IS NULL THEN group_name END)
);

CREATE INDEX rondo_inbox_pending ON rondo_inbox (pending_group, id);

CREATE OR REPLACE VIEW rondo_inbox_rows AS SELECT /*+ INDEX(rondo_inbox rondo_inbox_pending) */
  id, group_name, function_name, idempotent_id, error_text,
  TO_CHAR(run_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.FF6"Z"') AS run_at,
  payload, biz_no, flow_key, routing_key, priority, dedup_for,
  TO_CHAR(expires_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.FF6"Z"') AS expires_at,
  trace_context, pending_group
FROM rondo_inbox;
