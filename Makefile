# The first three targets need only Go. The others install what they need, into .tools where they can.
export CGO_ENABLED := 0
export RAPID_SEED ?= 1
# Clones in different directories then share Go's build cache.
export GOFLAGS += -trimpath
export PATH := $(CURDIR)/.tools/release/bin:$(PATH)
# Built from source, because it cannot read code for a newer Go than built it.
GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

.PHONY: build try test test-integration test-race test-model lint web bench dist peers

build:
	go build -o bin/patchbay ./cmd/patchbay

# One real task, on your key if you have one, and otherwise on a local model. MODEL=… chooses.
try: build
	@scripts/try.sh '$(MODEL)'

test:
	go test -timeout 30m ./...

# The tests that need Node, Python, a browser, nginx or a database server, beside the others of their packages.
test-integration: peers
	go test -timeout 45m -p 1 -tags integration $$(git grep -l '^//go:build integration' -- '*.go' | xargs -n 1 dirname | sort -u | sed 's|^|./|')

# The race detector needs cgo, though the product does not. Where most runs at once, it watches the binary too.
test-race:
	CGO_ENABLED=1 go test -timeout 60m -race ./...
	PATCHBAY_TEST_RACE=1 go test -timeout 30m ./internal/gateway ./internal/cli

# Everyday tasks on the model that `make try` installs, or on PATCHBAY_TEST_GGUF. ONLY=Triage runs one test.
test-model: peers
	test -d .tools/ollama || scripts/conda-install.sh .tools/ollama 'ollama=*=cpu*'
	go test -timeout 6h -count 1 -v -tags realmodel -run '$(or $(ONLY),.)' ./test/realmodel

lint: peers web
	git diff --exit-code --stat internal/inspector/dist
	go vet -tags integration,bench,realmodel ./...
	GOOS=windows go vet ./cmd/... ./internal/process
	GOOS=darwin go vet ./cmd/... ./internal/process
	$(GOLANGCI_LINT) run --timeout 30m
	cd web && npm run check
	scripts/lint-examples.sh

web:
	cd web && npm ci && npm run build

# ONLY=Gateway runs one area.
bench: peers
	go test -timeout 90m -tags bench -run '^$$' -bench '$(or $(ONLY),.)' -benchtime 1x ./bench

dist:
	command -v goreleaser >/dev/null || scripts/conda-install.sh .tools/release goreleaser
	goreleaser release --clean --skip=publish $$(git describe --exact-match --tags >/dev/null 2>&1 || echo --snapshot)

peers:
	@scripts/peers.sh
