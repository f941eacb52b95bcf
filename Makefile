BINARY := bin/kunna-agent
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags='-s -w'

.PHONY: build test lint

build:
	$(BUILD) -o $(BINARY) ./cmd/kunna-agent

# RACE=1 adds the race detector, which needs a C compiler.
test:
	go test $(if $(RACE),-race) ./...

lint:
	go vet -tags e2e ./...
	golangci-lint run
