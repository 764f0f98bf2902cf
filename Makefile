# The services and the linter come from conda-forge, pinned in scripts/tools.sh, and live in .tools/.

.PHONY: build test test-e2e test-timescale lint demo tools containerd go

build: go
	go build -o bin/tare ./cmd/tare

test: go tools
	go test -timeout 20m ./...

# The build comes first because it may download modules, and the test has no network.
test-e2e: containerd tools build
	go test -tags kubelet -exec "'$(CURDIR)/scripts/isolate.sh'" -count=1 -v -timeout 15m ./e2e/kubelet

test-timescale: go tools
	scripts/timescale.sh go test -count=1 -timeout 20m ./internal/store/... ./e2e/...

lint: go
	@scripts/tools.sh lint
	go vet -tags kubelet ./...
	.tools/lint/bin/golangci-lint run ./...

# KEEP=1 leaves it running. TRACE=file replays a trace instead of generated usage.
# It is built first because `go run` would exit on Ctrl-C before the demo has cleaned up.
demo: tools build
	go build -o bin/demo ./e2e/demo
	@bin/demo -tare bin/tare $(if $(filter-out 0,$(KEEP)),-keep) $(if $(TRACE),-trace "$(TRACE)")

tools:
	@scripts/tools.sh services

containerd:
	@scripts/containerd.sh

go:
	@command -v go >/dev/null || { echo "Install Go 1.26 or newer: https://go.dev/dl" >&2; exit 1; }
