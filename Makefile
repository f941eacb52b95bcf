BINARY := bin/kunna-agent
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags='-s -w'
# $(call with,TOOLS) starts a command line that has those tools on its PATH.
with = path=$$(scripts/tools.sh $(1)) && export PATH="$$path" &&

.PHONY: build demo test lint e2e conformance

build:
	$(BUILD) -o $(BINARY) ./cmd/kunna-agent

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
	$(call with,lint) golangci-lint run --allow-serial-runners

# RUN=PATTERN picks tests.
e2e:
	$(call with,servers llama) export KUNNA_TINY_GGUF=$$(SIZE=135M scripts/with-model.sh printenv KUNNA_GGUF) && \
		scripts/with-model.sh go test -tags e2e -count=1 -timeout 60m -v -run '$(RUN)' ./e2e

conformance:
	$(call with,servers) scripts/conformance.sh
