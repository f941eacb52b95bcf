#!/usr/bin/env bash
# Runs a turn with this system's archive, unpacked outside the checkout, and with an install from a git URL.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
name=kunna-agent_$(go env GOOS)_$(go env GOARCH)
(cd dist && if command -v sha256sum >/dev/null; then sha256sum -c SHA256SUMS; else shasum -a 256 -c SHA256SUMS; fi)
tar -C "$work" -xzf "dist/$name.tar.gz"
git clone --quiet "file://$PWD" "$work/clone"
make -C "$work/clone" install PREFIX="$work/prefix"
rm -rf "$work/clone"
for program in "$work/$name/kunna-agent" "$work/prefix/bin/kunna-agent"; do
	"$program" --version | grep '^kunna-agent v'
	KUNNA_AGENT=$program go test -count=1 -v -run '^TestRunAnswersFromTheDemoServer$' ./internal/cli | grep '^--- PASS'
done
