#!/usr/bin/env bash
# Runs a command with a small real model at hand: SmolLM2, served by an Ollama of its own.
# Usage: [SIZE=135M|360M|1.7B] scripts/with-model.sh COMMAND...
# The command gets KUNNA_MODEL and OLLAMA_HOST, and the weights' path in KUNNA_GGUF.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kunna-agent/models
size=${SIZE:-1.7B}
repository=HuggingFaceTB/SmolLM2-$size-Instruct
name=smollm2:$(echo "$size" | tr '[:upper:]' '[:lower:]')
gguf=$cache/smollm2-$size.gguf
case $size in
135M) download="0.3 GB" quantize=q8_0 ;;
360M) download="0.7 GB" quantize=q8_0 ;;
1.7B) download="3.4 GB" quantize=q4_K_M ;;
*) echo "SIZE is 135M, 360M or 1.7B" >&2 && exit 2 ;;
esac

if [ ! -f "$gguf" ]; then
	echo "This fetches Ollama (from conda-forge or Homebrew, unless it is installed) and $repository" >&2
	echo "($download, from huggingface.co), once. They are kept in $(dirname "$cache")." >&2
fi
PATH=$("$scripts/tools.sh" ollama)
mkdir -p "$cache"
work=$(mktemp -d)
export OLLAMA_HOST=127.0.0.1:$((20000 + RANDOM % 10000)) OLLAMA_MODELS=$cache/ollama OLLAMA_KEEP_ALIVE=1h OLLAMA_NO_CLOUD=1

# In a process group of its own, Ollama does not hear the Ctrl-C that stops a reply.
set -m
ollama serve </dev/null >"$work/log" 2>&1 &
server=$!
set +m
trap 'kill "$server" 2>/dev/null; wait "$server" 2>/dev/null || true; rm -rf "$work"' EXIT
until ollama list >/dev/null 2>&1; do
	kill -0 "$server" 2>/dev/null || { cat "$work/log" >&2 && exit 1; }
	sleep 0.2
done

if [ ! -f "$gguf" ]; then
	weights=$cache/download-$size
	mkdir -p "$weights"
	for file in config.json generation_config.json special_tokens_map.json tokenizer.json tokenizer_config.json model.safetensors; do
		[ -f "$weights/$file" ] && continue
		echo "Fetching $file" >&2
		curl --fail --location --retry 3 --progress-bar --output "$weights/part" "${HF_ENDPOINT:-https://huggingface.co}/$repository/resolve/main/$file"
		mv "$weights/part" "$weights/$file"
	done
	if [ "$size" = 135M ]; then
		# This size only shows that requests are accepted, and some of those are longer than it was trained on.
		sed -i.old 's/"max_position_embeddings": *[0-9]*/"max_position_embeddings": 16384/' "$weights/config.json"
	fi
	echo "Converting the weights, which can take a few minutes" >&2
	echo "FROM $weights" >"$work/Modelfile"
	ollama create "$name" --quantize "$quantize" --file "$work/Modelfile" 2>"$([ -t 2 ] && echo /dev/stderr || echo "$work/log")" || { tail -c 2000 "$work/log" >&2 && exit 1; }
	ln "$(ollama show "$name" --modelfile | sed -n 's/^FROM //p')" "$gguf"
	rm -rf "$weights"
fi

# SmolLM2 was trained to call tools, but its own chat template has no place for them.
printf 'FROM %s\nPARAMETER stop <|im_end|>\nTEMPLATE """%s\n"""\n' "$gguf" "$(cat "$scripts/smollm2.tmpl")" >"$work/Modelfile"
if ! cmp -s "$work/Modelfile" "$gguf.modelfile" || ! ollama show "$name" >/dev/null 2>&1; then
	ollama create "$name" --file "$work/Modelfile" 2>"$work/log" || { tail -c 2000 "$work/log" >&2 && exit 1; }
	cp "$work/Modelfile" "$gguf.modelfile"
fi

trap : INT
KUNNA_MODEL=ollama/$name KUNNA_GGUF=$gguf "$@"
