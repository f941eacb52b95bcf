#!/usr/bin/env bash
# Opens the chat on the demo server, or asks it $ASK. Where no model is found, it sets up a small one.
set -euo pipefail

program=$1
command=("$program" chat)
if [ -n "${ASK:-}" ]; then
	command=("$program" run)
	exec </dev/null
fi
command+=(--server "campus=kunna-agent serve demo")

if "$program" run --dry-run --server "kunna-agent serve demo" hello </dev/null 2>/dev/null | grep '^  "model": "[^"]' >/dev/null; then
	exec "${command[@]}" ${ASK:+-- "$ASK"}
fi
echo "No model was found, so a small local one is used. On a CPU its first answer can take a minute." >&2
# So small a model does best with no chance in its choices, and with only the server's own tools.
exec "$(dirname "$0")/with-model.sh" "${command[@]}" --temperature 0 --no-builtins ${ASK:+-- "$ASK"}
