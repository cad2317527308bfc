# docs/testing.md describes these targets. Programs that are missing from PATH
# are installed into the user's cache directory.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
SANDBOX_DIR ?= .sandbox
# End-to-end tests spend their time waiting for the cluster, not computing.
PARALLEL ?= 24
# A Kubernetes release or series, such as 1.30.
export K8S_VERSION

TOOL = go run ./internal/sandbox/cmd/tool
GO_TEST = go test -count=1 -parallel $(PARALLEL) $(if $(filter 1,$(RACE)),-race)

.PHONY: build test soak lint demo sandbox bench dist bin/sandbox

build:
	CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)" -o bin/rollwatch ./cmd/rollwatch

test:
	ruby=$$($(TOOL) ruby) && PATH="$$PATH:$${ruby%/*}" $(GO_TEST) -timeout 30m ./...

soak:
	ROLLWATCH_SOAK_DEPLOYS=200 $(GO_TEST) -timeout 2h ./e2e -run TestSoak

lint:
	linter=$$($(TOOL) golangci-lint) && "$$linter" run
	go vet ./...

demo: build bin/sandbox
	@bin/sandbox -demo bin/rollwatch

sandbox: bin/sandbox
	@bin/sandbox -dir "$(SANDBOX_DIR)"

bench: build
	go run ./internal/bench -rollwatch bin/rollwatch $(BENCH_FLAGS)

dist:
	releaser=$$($(TOOL) goreleaser) && "$$releaser" release --snapshot --clean

bin/sandbox:
	go build -o $@ ./internal/sandbox/cmd/sandbox
