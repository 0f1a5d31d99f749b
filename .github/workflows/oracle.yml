name: Oracle
on:
  workflow_dispatch:
  push:
    paths: [oracle/**, ledger/**, go.mod]
permissions:
  contents: read
jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: docker compose -f oracle/compose.yaml up --wait
      - name: Install Oracle Instant Client
        run: |
          sudo apt-get update && sudo apt-get install -y libaio1t64
          sudo ln -sf libaio.so.1t64 /usr/lib/x86_64-linux-gnu/libaio.so.1
          curl -fsSLo /tmp/client.zip https://download.oracle.com/otn_software/linux/instantclient/instantclient-basiclite-linuxx64.zip
          sudo unzip -q /tmp/client.zip -d /opt/oracle
          echo /opt/oracle/instantclient_* | sudo tee /etc/ld.so.conf.d/oracle.conf && sudo ldconfig
      - run: go test -v -run OnOracle ./oracle
        env:
          RONDO_TEST_ORACLE: oracle://rondo:rondo@127.0.0.1:1521/FREEPDB1
