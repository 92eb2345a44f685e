.DEFAULT_GOAL := help
.PHONY: help build test test-quick test-race test-current test-containers test-upgrade demo dev lint lint-arm64 chaos bench

# The tests that need no control plane: all those outside test/, and these few inside it, but for one of test/frozen.
NO_CLUSTER = -skip TestUpgradeOnTheDataDirectoryOfTheRelease ./cmd/... ./eventlog/... ./projector/... ./replay/... ./scheduler/... \
	./test/faultsim ./test/frozen ./test/scenarios
# These need none either, but their work is done by programs that they build, which the race detector does not see.
BUILDING = ./test/growth/... ./test/manual

# The tests of test/live that also run on the newest Kubernetes.
LIVE_ON_CURRENT = TestAPodWaitsIsToldWhy|TestARestartLogsOnly|TestAShadowAgrees|TestAShadowJudgesANominated|TestEveryFlagOfKubeScheduler

# The functions whose arithmetic decides where a pod goes.
CORE_SYMBOLS = ^github.com/berth-scheduler/berth/(eventlog/quantity|projector|scheduler)(\.|/config|/internal|/plugin)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-15s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/berth
	go build -o bin/berth ./cmd/berth

# Many tests mostly wait for a server, so more packages run at once than a small machine has cores.
test: ## Run every test; fetches etcd and Kubernetes the first time
	go test -p 3 -timeout 30m $(TESTFLAGS) ./...

test-quick: ## Run the tests that need no cluster, with fewer random seeds
	go test -short -p 4 $(TESTFLAGS) $(NO_CLUSTER) $(BUILDING)

test-race: ## Run the same tests under the race detector
	go test -short -p 4 -race -timeout 20m $(TESTFLAGS) $(NO_CLUSTER)

# The control plane is built first, so that no test's time limit includes that.
test-current: export BERTH_CONTROL_PLANE = newest
test-current: ## Test on the newest Kubernetes; builds its control plane the first time
	go run ./test/cmd/which kube-apiserver kube-scheduler kube-controller-manager
	go test -tags current -timeout 15m $(TESTFLAGS) ./test/current ./test/compare
	go test $(TESTFLAGS) -run '$(LIVE_ON_CURRENT)' ./test/live

test-containers: ## Build the image, and run docker-compose.yml and the chart's pod in containers
	go test -tags containers -count 1 -timeout 0 -v ./test/containers

test-upgrade: ## Upgrade from a build of the last release, and go back
	go test -tags upgrade -count 1 -timeout 30m -v -run Upgrade ./test/chaos

demo: build ## Schedule a small cluster on a real control plane, then explain and verify
	@BERTH_BIN=bin/berth go run ./test/cmd/demo

dev: build ## Run the services of docker-compose.yml without Docker, until Ctrl-C
	@BERTH_BIN=bin/berth go run ./test/cmd/dev $(DEVFLAGS)

# golangci-lint caches each finding with the path of its file, and reads that file again to apply nolint comments. A cache
# that two checkouts share would report false findings once one of them is deleted, so each has its own.
lint: export GOLANGCI_LINT_CACHE = $(HOME)/.cache/berth/lint$(CURDIR)
lint: lint-arm64 ## Run go vet and golangci-lint, type-check the web page, and check the arm64 build
	go vet -tags containers,current,upgrade ./...
	linter="$$(go run ./test/cmd/which golangci-lint)" && "$$linter" run ./...
	npx --yes --package typescript@5.9.3 -- tsc --project replay/web/tsconfig.json --allowJs --checkJs --noEmit

# On arm64 the compiler turns a*b + c into one instruction that rounds once, where amd64 rounds twice. A log from one
# could then fail to verify on the other. Writing float64(a*b) + c prevents it. The first grep shows that the
# listing does hold the core's arithmetic.
lint-arm64: ## Build for arm64, and fail on a fused multiply-add in the core
	GOOS=linux GOARCH=arm64 CGO_ENABLED=0 go build -o bin/berth-arm64 ./cmd/berth
	go tool objdump -s '$(CORE_SYMBOLS)' bin/berth-arm64 > bin/core-arm64.txt
	grep -qw FMULD bin/core-arm64.txt
	! grep -Ew 'FN?M(ADD|SUB)[DS]' bin/core-arm64.txt

chaos: ## Run the long form of the fault tests
	BERTH_CHAOS=full go test -count 1 -timeout 120m -v ./test/chaos

bench: ## Compare with kube-scheduler; BENCHFLAGS=-help lists the options
	go run ./test/bench $(BENCHFLAGS)
