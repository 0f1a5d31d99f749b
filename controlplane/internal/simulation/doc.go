// Package simulation verifies the guarantees in docs/guarantees.md by deterministic simulation. It contains only tests.
//
// A seed determines a whole run: the definitions, the requests of clients and operators, the handler outcomes, and
// every injected network, ledger, node and clock fault. The engine and the SQLite ledger are the production code. The
// driver, the SDK and time are modelled on one goroutine. Each commit is checked against the history of earlier
// commits.
//
//	go test ./controlplane/internal/simulation                              # 500 seeds
//	go test ./controlplane/internal/simulation -run Invariants -seeds 100000 -timeout 0
//	go test ./controlplane/internal/simulation -run Invariants -seed 42 -seeds 1 -print-trace -v
//	go test ./controlplane/internal/simulation -run MutantsAreDetected -mutants -v -timeout 0
package simulation
