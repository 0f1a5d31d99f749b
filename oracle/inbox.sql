-- Applications insert tasks here. A rejected row is kept, with the reason in error_text.
CREATE TABLE rondo_inbox (
  id            NUMBER(19) GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  group_name    VARCHAR2(400 BYTE) DEFAULT 'default' NOT NULL,
  function_name VARCHAR2(400 BYTE),
  idempotent_id VARCHAR2(1000 BYTE),
  run_at        TIMESTAMP WITH TIME ZONE,
  error_text    VARCHAR2(4000 BYTE),
  payload       CLOB
);
