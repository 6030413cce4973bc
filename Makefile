# `make up` and `make test` are all that a newcomer needs. `make help` lists the rest.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:

PREFIX ?= /usr/local
# Not every shell expands the ~ in PREFIX=~/.local.
bindir = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))/bin
ARCH ?= $(shell uname -m | sed "s/x86_64/amd64/; s/aarch64/arm64/")
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

export PATH := $(shell scripts/go-toolchain --path):/usr/sbin:/sbin
# No C compiler is needed. For the race detector: make test CGO_ENABLED=1 TESTFLAGS=-race
export CGO_ENABLED = 0
# Tests, linters and tools then reuse what the build compiled.
export GOFLAGS += -trimpath

.PHONY: help deps console build cross up down image generate lint test test-long test-deps test-packages test-cluster test-console test-chaos test-gvisor test-microvm test-kvm fixture bench install dist test-install clean

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

deps: ## install the system packages and the Go that Glovebox needs
	@scripts/deps

console: ## build the web console, if its sources have changed
	@scripts/build-console

# Only the services serve the console, and they need Linux.
build: $(if $(filter Linux,$(shell uname -s)),console) ## build bin/glovebox and bin/glovebox-guest
	@scripts/go-toolchain --check
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/glovebox ./cmd/glovebox-guest

cross: console ## build for Linux and macOS on amd64 and arm64, into dist/OS-ARCH
	@scripts/go-toolchain --check
	for arch in amd64 arm64; do \
		GOOS=darwin GOARCH=$$arch go build -ldflags '-X main.version=$(VERSION)' -o dist/darwin-$$arch/ ./cmd/glovebox; \
		GOOS=linux GOARCH=$$arch go build -ldflags '-X main.version=$(VERSION)' -o dist/linux-$$arch/ ./cmd/glovebox ./cmd/glovebox-guest; \
	done

up: ## install, build, start in the background and run a first sandbox (UPFLAGS go to `glovebox up`)
	@scripts/up $(UPFLAGS)

down: ## stop what `make up` started, and keep its data
	@test -x bin/glovebox || $(MAKE) build
	@bin/glovebox down

generate: ## regenerate code from proto/, the SQL queries and the Python SDK's async layer
	@scripts/generate

lint: ## run the linters, and check generated code, go.mod and the other platforms' builds
	@scripts/lint

image: deps build ## build the base template, runsc and the microVM's guest image
	@source scripts/lib.sh; as_root bin/glovebox prepare

test: test-packages $(if $(PACKAGES),,test-cluster test-console test-gvisor test-microvm) ## run the tests as root (PACKAGES and TESTFLAGS narrow them)

test-long: ## run every suite whole and with all its rounds, then test-chaos and test-install
	@GLOVEBOX_TEST_LONG=1 $(MAKE) test test-chaos test-install

# `make lint` vets.
go-test = GLOVEBOX_TEST_BIN="$(CURDIR)/bin" scripts/go-as-root test -vet off -count 1 -timeout 20m $(TESTFLAGS)

# quick gives its argument, except under test-long.
quick = $(if $(GLOVEBOX_TEST_LONG),,$(1))

# These mostly wait: for npm, pip, dpkg, a large copy or a timeout.
slow-tests = ASlowBuildIsNamed|EachWayToInstall|CodingAgent|Evaluation|TypeScriptInstallsFromAGitURL|ACellBootsFromItsUserData|ABuildOnBase|PromotionInS3|ErasureInS3
# The longest suites go first, so that none runs alone at the end.
all-packages = $(addprefix ./test/,cli api sdk up gate) $$(go list ./... ./sdk/go/... | grep -vE "/test/(cluster|console|microvm|snapshots)$$")

test-deps:
	@scripts/deps --tests

# The suites that need a whole cluster, the console's browsers, runsc or a monitor run by themselves, one after another.
# Tools are installed here, as the user, also those that tests find by calling scripts/tools.
test-packages: test-deps image
	@tools=$$(scripts/tools grpcurl vault seaweedfs mcp-clients); PATH="$$tools:$$PATH"; \
		scripts/tools sdk-python e2b playwright promtool opentofu >/dev/null; \
		$(go-test) -p 4 $(or $(PACKAGES),$(all-packages) $(call quick,-skip '^Test($(slow-tests))$$'))

test-console: ## drive the console's main journeys in Chromium
	@$(MAKE) test-packages PACKAGES='./test/console $(call quick,-run "Journey|Harness|SignIn")'

test-cluster: ## harm a few parts of a cluster under load, and check the history
	@$(MAKE) test-packages PACKAGES=./test/cluster

test-chaos: ## harm each part of a cluster under load in every way, and check the history (SEED repeats a run)
	@$(MAKE) test-packages PACKAGES='./test/cluster -v -long -seed $(or $(SEED),0)'

test-gvisor: test-deps image ## run the conformance suite's core on gVisor
	@$(go-test) ./test/conformance -isolation gvisor $(call quick,-core)
	@$(go-test) ./test/snapshots

test-microvm: test-deps image ## run that on microVMs under QEMU, emulated if need be
	@$(go-test) ./test/conformance -isolation microvm -monitor qemu $(call quick,-core)
	@$(go-test) ./test/microvm

test-kvm: ## run all of it on Firecracker, which needs hardware virtualization
	@grep -qE '^flags\s*:.*\b(vmx|svm)\b' /proc/cpuinfo || { echo 'test-kvm needs hardware virtualization, and this CPU has neither vmx nor svm.' >&2; exit 1; }
	@$(MAKE) test-deps image
	@$(go-test) ./test/conformance -isolation microvm -monitor firecracker

test-install: ## clone the last commit, and try what `make dist` and `make install` give there
	@scripts/test-install

fixture: ## write the stored-data fixture of RELEASE, which every later release must open
	@test -n '$(RELEASE)' || { echo 'Name the release: make fixture RELEASE=v1.2.3' >&2; exit 1; }
	@$(MAKE) test-deps build
	@$(go-test) ./test/stored -run TestEveryReleasesDataOpens -release '$(RELEASE)'

bench: test-deps build ## compare Glovebox with its peers (BENCHFLAGS go to the benchmark)
	@scripts/tools sdk-python >/dev/null
	@GLOVEBOX_TEST_BIN="$(CURDIR)/bin" scripts/go-as-root run ./bench $(BENCHFLAGS)

install: build ## copy both programs to PREFIX/bin
	install -d '$(bindir)'
	install -m 0755 bin/glovebox bin/glovebox-guest '$(bindir)/'

dist: console ## pack a tarball and a .deb for Linux into dist/ (ARCH=arm64 for another processor)
	@scripts/go-toolchain --check
	GOOS=linux GOARCH=$(ARCH) go build -ldflags '-s -X main.version=$(VERSION)' -o dist/linux-$(ARCH)/ ./cmd/glovebox ./cmd/glovebox-guest
	@scripts/dist '$(CURDIR)/dist/linux-$(ARCH)' '$(CURDIR)/dist' '$(VERSION)' '$(ARCH)'

clean: ## remove what was built
	rm -rf bin dist proto/deps web/.vite web/dist/app web/node_modules
