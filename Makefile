BINARY := bin/kunna-agent
PREFIX ?= $(HOME)/.local
BUILD := CGO_ENABLED=0 go build -buildvcs=auto -trimpath -ldflags='-s -w'
# $(call with,TOOLS) starts a command line that has those tools on its PATH.
with = path=$$(scripts/tools.sh $(1)) && export PATH="$$path" &&

.PHONY: build install demo test lint e2e conformance bench bench-answers docs dist check-dist

build:
	$(BUILD) -o $(BINARY) ./cmd/kunna-agent

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install $(BINARY) "$(DESTDIR)$(PREFIX)/bin/"

# ASK='...' asks one question. It reaches the script as it was typed.
override ASK := $(value ASK)
export ASK
demo: build
	@scripts/demo.sh $(BINARY)

# RACE=1 adds the race detector, which needs a C compiler.
test:
	go test $(if $(RACE),-race) ./...

lint:
	go vet -tags e2e ./...
	$(call with,lint) GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" golangci-lint run --allow-serial-runners

# RUN=PATTERN picks tests.
e2e:
	$(call with,servers llama) export KUNNA_TINY_GGUF=$$(SIZE=135M scripts/with-model.sh printenv KUNNA_GGUF) && \
		scripts/with-model.sh go test -tags e2e -count=1 -timeout 60m -v -run '$(RUN)' ./e2e

conformance:
	$(call with,servers) scripts/conformance.sh

# DATA=FOLDER adds the figures that need data sets, and PEER='NAME=COMMAND' times another client.
MEASURES ?= speed result turns prefix tools evidence
bench: build
	$(BUILD) -o bin/ ./bench ./bench/floor
	bin/bench -data '$(DATA)' $(if $(PEER),-peer '$(PEER)') $(MEASURES)

bench-answers:
	$(BUILD) -o bin/ ./bench
	scripts/with-model.sh bin/bench -data '$(DATA)' answers

docs:
	UPDATE=1 go test -count=1 -run TestTheReferenceIsCurrent ./internal/cli

dist: build
	scripts/dist.sh

check-dist: dist
	scripts/check-dist.sh
