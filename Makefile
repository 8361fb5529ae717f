# The tools are installed outside the repository, so that clones share them.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/weibo-ci
LINT := $(TOOLS)/golangci-lint
OTHER_SERVERS := $(TOOLS)/redis6/bin/redis-server $(TOOLS)/redis8/bin/redis-server $(TOOLS)/valkey/bin/valkey-server

# Debian installs nutcracker in /usr/sbin.
export PATH := $(PATH):/usr/sbin

.PHONY: test test-race test-exhaustive lint bench tools lint-tool

# Runs on miniredis, and on real servers if redis-server is installed.
test:
	go test ./...
	go -C bench test ./...

test-race:
	go test -race -timeout 30m ./...

# Runs every crash and race scenario on redis-server, and then the quick suite on the other supported
# servers. With WEIBO_TEST_ALL=1 in the environment it runs every scenario on those too.
test-exhaustive: $(OTHER_SERVERS)
	WEIBO_TEST_ALL=1 go test -timeout 40m ./...
	set -e; for server in $(OTHER_SERVERS); do \
		WEIBO_TEST_SERVER=$$server go test -timeout 40m -skip '/^miniredis$$' ./...; \
	done

lint: lint-tool
	! gofmt -l . | grep .
	go mod tidy -diff
	go -C bench mod tidy -diff
	go vet ./...
	go -C bench vet ./...
	GOOS=linux GOARCH=386 go vet ./...
	GOOS=windows go vet ./...
	GOOS=darwin go vet ./...
	$(LINT) run
	cd bench && $(LINT) run

# Prints the table of docs/performance.md. Pass flags as in: make bench ARGS='-only Like'
bench:
	go -C bench run ./compare $(ARGS)

# Needs micromamba, and apt-get unless redis-server and nutcracker are installed.
tools: lint-tool $(OTHER_SERVERS)
	command -v redis-server && command -v nutcracker || { apt-get update -qq && apt-get install -y -qq redis-server nutcracker; }

lint-tool:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

$(TOOLS)/redis6/bin/redis-server:
	micromamba create -y -q -p $(TOOLS)/redis6 -c conda-forge redis-server=6.2

$(TOOLS)/redis8/bin/redis-server:
	micromamba create -y -q -p $(TOOLS)/redis8 -c conda-forge redis-server=8

$(TOOLS)/valkey/bin/valkey-server:
	micromamba create -y -q -p $(TOOLS)/valkey -c conda-forge valkey-server
