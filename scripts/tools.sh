#!/usr/bin/env bash
# Installs development tools into a cache folder, once, and prints the PATH that finds them.
# Usage: PATH=$(scripts/tools.sh TOOL...) COMMAND, where TOOL is lint, node, servers, llama or ollama.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kunna-agent/tools
mkdir -p "$cache"

# once FOLDER KEY COMMAND...: runs COMMAND unless FOLDER was last made for KEY.
once() {
	local folder=$cache/$1 key=$2
	shift 2
	if [ "$(cat "$folder/.made" 2>/dev/null)" != "$key" ]; then
		echo "Installing into $folder" >&2
		rm -rf "$folder"
		"$@" >&2
		echo "$key" >"$folder/.made"
	fi
}

# conda PROGRAM SPEC FORMULA: the pinned conda-forge build, or else what is at hand.
conda() {
	local manager
	if manager=$(command -v micromamba || command -v mamba || command -v conda); then
		once "$1" "$2" "$manager" create --yes --quiet --override-channels --channel conda-forge --prefix "$cache/$1" "$2"
		# Only the program itself goes on the PATH, not the libraries' tools beside it.
		mkdir -p "$cache/$1/only"
		for program in "$1" "${@:4}"; do ln -sf "../bin/$program" "$cache/$1/only/"; done
		PATH=$cache/$1/only:$PATH
	elif command -v "$1" >/dev/null; then
		:
	elif command -v brew >/dev/null; then
		brew install "$3" >&2
	else
		echo "$1 is needed. Install it, or install micromamba or Homebrew and run this again." >&2
		exit 1
	fi
}

npm_servers() {
	mkdir -p "$cache/npm"
	cp "$root/e2e/package.json" "$cache/npm/"
	npm install --prefix "$cache/npm" --no-audit --no-fund --ignore-scripts --loglevel=error
}

python_servers() {
	python3 -m venv "$cache/python"
	"$cache/python/bin/pip" install --quiet --disable-pip-version-check --requirement "$root/e2e/requirements.txt"
}

cpu_build=$([ "$(uname)" = Linux ] && echo '=cpu*' || true)
for tool in "$@"; do
	case $tool in
	lint) conda golangci-lint golangci-lint=2.12.2 golangci-lint ;;
	node) conda node nodejs=22 node npm npx ;;
	llama) conda llama-server "llama.cpp=9222$cpu_build" llama.cpp ;;
	ollama) conda ollama "ollama=0.24.0$cpu_build" ollama ;;
	servers)
		conda node nodejs=22 node npm npx
		once npm "$(cksum <"$root/e2e/package.json")" npm_servers
		once python "$(cksum <"$root/e2e/requirements.txt")" python_servers
		PATH=$cache/npm/node_modules/.bin:$cache/python/bin:$PATH
		;;
	*)
		echo "unknown tool $tool" >&2
		exit 2
		;;
	esac
done
echo "$PATH"
