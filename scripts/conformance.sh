#!/usr/bin/env bash
# Runs the official MCP client conformance suite, and fails below the figures in docs/protocol.md.
# Usage: make conformance. The suite's logs and results are left in bin/conformance.
set -euo pipefail
cd "$(dirname "$0")/.."
out=bin/conformance

if [ "${1:-}" != --isolated ]; then
	rm -rf "$out"
	go build -o "$out/driver" ./e2e/conformance
	# The suite's mocks bind every interface, so they get a network with nothing but loopback.
	if ! unshare --map-root-user --net ip link set lo up; then
		echo "The suite runs only in a network namespace, which needs Linux, unshare and ip." >&2
		echo "On Ubuntu 24.04, allow one with: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0" >&2
		exit 1
	fi
	exec unshare --map-root-user --net scripts/conformance.sh --isolated
fi

if [ "$(ip -o link show up | grep -cv ' lo:')" != 0 ]; then
	echo "This network has more than loopback. Run: make conformance" >&2
	exit 1
fi
ip link set lo up

# suite NAME ARGUMENT...: runs it, and keeps its summary as "SCENARIO pass|fail|empty" lines.
# Its exit status is no use here, since some extensions are known to fail.
suite() {
	local name=$1
	shift
	conformance client --command "$out/driver" --output-dir "$out/$name" "$@" >"$out/$name.log" 2>&1 || true
	awk '/=== SUITE SUMMARY ===/ { summary = 1 }
		summary && /^(✓|✗) .*: [0-9]+ passed, [0-9]+ failed/ {
			sub(/:$/, "", $2)
			print $2, ($1 == "✗" ? "fail" : $3 == 0 ? "empty" : "pass")
		}' "$out/$name.log" >"$out/$name.txt"
}

short=0
# judge LABEL PASSED TOTAL LEAST
judge() {
	echo "$1: $2/$3"
	if [ "$2" -lt "$4" ]; then
		echo "  at least $4 must pass; see the logs in $out" >&2
		short=1
	fi
}

# required REVISION COUNT: every scenario that the revision's own list scores must pass.
required() {
	local list
	list=$(dirname "$(readlink -f "$(command -v conformance)")")/../requirements/$1.yaml
	suite "$1" --requirements "$1"
	awk '/^[a-z_]+:/ { client = ($1 == "client:") } client && $1 == "-" { print $2, "pass" }' "$list" >"$out/$1.required"
	local total
	total=$(wc -l <"$out/$1.required")
	judge "Required for $1" "$(grep -cxFf "$out/$1.txt" "$out/$1.required" || true)" "$total" "$((total > $2 ? total : $2))"
	grep -vxFf "$out/$1.txt" "$out/$1.required" | sed 's/\(.*\) pass/  fails: \1/' || true
}

required 2026-07-28 32
required 2025-11-25 18
suite all --suite all
judge "Scenarios that check anything" "$(grep -c ' pass$' "$out/all.txt" || true)" "$(grep -vc ' empty$' "$out/all.txt" || true)" 40
sed -n 's/\(.*\) fail$/  fails: \1/p; s/\(.*\) empty$/  not counted, with no checks: \1/p' "$out/all.txt"
exit $short
