.DEFAULT_GOAL := help
.PHONY: help build test test-containers test-upgrade demo dev lint chaos bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-15s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/berth
	go build -o bin/berth ./cmd/berth

test: ## Run every test; fetches etcd and Kubernetes the first time
	go test -timeout 30m $(TESTFLAGS) ./...

test-containers: ## Build the image, and run docker-compose.yml and the chart's pod in containers
	go test -tags containers -count 1 -timeout 0 -v ./test/containers

test-upgrade: ## Upgrade from a build of the last release, and go back
	go test -tags upgrade -count 1 -timeout 30m -v -run Upgrade ./test/chaos

demo: build ## Schedule a small cluster on a real control plane, then explain and verify
	@BERTH_BIN=bin/berth go run ./test/cmd/demo

dev: build ## Run the services of docker-compose.yml without Docker, until Ctrl-C
	@BERTH_BIN=bin/berth go run ./test/cmd/dev $(DEVFLAGS)

lint: ## Run go vet and golangci-lint, and type-check the web page
	go vet -tags containers,upgrade ./...
	linter="$$(go run ./test/cmd/which golangci-lint)" && "$$linter" run ./...
	npx --yes --package typescript@5.9.3 -- tsc --project replay/web/tsconfig.json --allowJs --checkJs --noEmit

chaos: ## Run the long form of the fault tests
	BERTH_CHAOS=full go test -count 1 -timeout 120m -v ./test/chaos

bench: ## Compare with kube-scheduler; BENCHFLAGS=-help lists the options
	go run ./test/bench $(BENCHFLAGS)
