GOLANGCI_LINT = go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

SEEDS = 100000

.PHONY: build build-oracle test test-sdks race simulate packages lint lint-go lint-javascript lint-python \
	lint-sdks generate compare

build: ## build bin/rondo without cgo
	CGO_ENABLED=0 go build -o bin/rondo ./cmd/rondo

build-oracle: ## build bin/rondo with the Oracle driver; requires a C compiler
	CGO_ENABLED=1 go build -o bin/rondo ./cmd/rondo

test: ## run all tests of the Go code
	go test ./...

SDKS = typescript python java

test-sdks: export RONDO_BINARY = $(CURDIR)/bin/test/rondo
test-sdks: ## run each SDK's tests and the conformance suite; requires Node.js, Python, Java, Maven and PostgreSQL
	go build -o $(RONDO_BINARY) ./cmd/rondo
	for sdk in $(SDKS); do $(MAKE) -C sdks/$$sdk test conformance-worker || exit; done
	go test -vet=off -count=1 ./sdks/conformance -sdks typescript,python,java
	go test -vet=off -count=1 ./sdks/conformance -sdks go,python -run NextSDK # `make test` runs the rest for Go

# SQLite's translated code is not instrumented, because that makes it slow to build and run.
RACE = go test -vet=off -race -gcflags=github.com/ncruces/go-sqlite3-wasm/...=-race=false

# All tests of a whole node take six minutes under the race detector: `make race RACE_NODE_TESTS=.` runs them.
RACE_NODE_TESTS = ^Test(JetStream|ConsumeLoops|ReadPool)
RACE_PACKAGES = ./functions/... ./controlplane/internal/driver ./controlplane/internal/natsapi \
	./controlplane/internal/httpapi ./loadtest

race: ## run the race detector on the packages that use concurrency
	$(RACE) $(RACE_PACKAGES) & packages=$$!; \
		$(RACE) ./controlplane -run '$(RACE_NODE_TESTS)' -skip 'EachLimitIsEnforced|LowDisk'; \
		status=$$?; wait $$packages && exit $$status
	$(RACE) ./ledger/sqlite -run GroupCommit

simulate: ## simulate SEEDS seeds with injected faults, then check that each mutant is detected
	GOGC=400 go test ./controlplane/internal/simulation -run Invariants -seeds $(SEEDS) -v -timeout 0
	go test ./controlplane/internal/simulation -run MutantsAreDetected -mutants -v -timeout 0

NPM_PACKAGES = node_modules examples/node/node_modules loadtest/peers/bullmq/node_modules
# The Restate server takes 240 MB, so only `make compare` installs it.
RESTATE_PACKAGE = loadtest/peers/restate/node_modules

packages: $(NPM_PACKAGES) .venv/installed ## install the packages of the tests and linters; requires Node.js and Python

$(NPM_PACKAGES) $(RESTATE_PACKAGE): %node_modules: %package-lock.json
	cd $(@D) && npm ci --no-audit --no-fund

.venv/installed: requirements-dev.txt examples/python/requirements.txt
	python3 -m venv .venv && .venv/bin/pip install --quiet --requirement $< && touch $@

lint: lint-go lint-javascript lint-python lint-sdks ## lint and type-check all code, including tests

lint-javascript: $(NPM_PACKAGES)
	npx biome ci --error-on-warnings && npx tsc

lint-python: .venv/installed
	.venv/bin/ruff check && .venv/bin/ruff format --check && .venv/bin/mypy --strict examples/python

lint-sdks:
	for sdk in $(SDKS); do $(MAKE) -C sdks/$$sdk lint || exit; done

lint-go:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(GOLANGCI_LINT) run # includes go vet
	CGO_ENABLED=0 go build ./oracle # the only package whose files depend on cgo
	cd loadtest/peers && $(GOLANGCI_LINT) run

generate: ## regenerate the code for wire.proto, and the manifest's JSON Schema; requires protoc and protoc-gen-go
	go generate ./...
	$(MAKE) -C sdks/typescript generate
	$(MAKE) -C sdks/python generate

CELERY_PACKAGE = loadtest/peers/celery/.venv/installed

$(CELERY_PACKAGE): loadtest/peers/celery/requirements.txt
	python3 -m venv $(@D) && $(@D)/bin/pip install --quiet --requirement $< && touch $@

compare: loadtest/peers/bullmq/node_modules $(RESTATE_PACKAGE) $(CELERY_PACKAGE)
compare: build ## benchmark against other systems, into bin/peers.svg; requires what test-sdks does, and redis-server
	for sdk in $(SDKS); do $(MAKE) -C sdks/$$sdk conformance-worker || exit; done
	cd loadtest/peers && go run -tags dbos_sqlite -exec ./run-isolated.sh . $(ARGS)
