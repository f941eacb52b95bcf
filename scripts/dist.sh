#!/usr/bin/env bash
# Builds an archive for each system in dist/, with SHA256SUMS.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf dist
mkdir dist
for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}; do
	system=${target%/*} name=kunna-agent_${target/\//_}
	mkdir -p "dist/$name/completions"
	CGO_ENABLED=0 GOOS=$system GOARCH=${target#*/} go build -buildvcs=auto -trimpath -ldflags='-s -w' -o "dist/$name/" ./cmd/kunna-agent
	cp -R LICENSE README.md docs examples "dist/$name/"
	for shell in bash zsh fish powershell; do
		bin/kunna-agent completion $shell >"dist/$name/completions/kunna-agent.${shell/powershell/ps1}"
	done
	if [ "$system" = windows ]; then
		(cd dist && zip -qr "$name.zip" "$name")
	else
		tar -C dist -czf "dist/$name.tar.gz" "$name"
	fi
	rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum kunna-agent_*; else shasum -a 256 kunna-agent_*; fi | tee SHA256SUMS
