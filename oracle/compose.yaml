# Oracle Free, for running the conformance suite. The machine that runs the tests needs Oracle Instant Client.
#
#   docker compose -f oracle/compose.yaml up --wait
#   RONDO_TEST_ORACLE=oracle://rondo:rondo@127.0.0.1:1521/FREEPDB1 go test ./oracle
services:
  oracle:
    image: gvenzl/oracle-free:23-slim-faststart
    ports: ["127.0.0.1:1521:1521"]
    environment:
      ORACLE_RANDOM_PASSWORD: "true"
      APP_USER: rondo
      APP_USER_PASSWORD: rondo
    healthcheck:
      test: [CMD, healthcheck.sh]
      interval: 5s
      retries: 60
