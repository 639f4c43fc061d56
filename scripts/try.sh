#!/bin/sh
# Runs one real task: try.sh [MODEL]. Without a usable model it installs llama.cpp and downloads a local one.
set -eu
cd "$(dirname "$0")/.."
model=${1:-${PATCHBAY_MODEL:-}}
fallback_file=.tools/models/SmolLM3-3B-Q4_0.gguf

run_task() {
	echo "+ patchbay run $* --with demo \"$prompt\"" >&2
	bin/patchbay run "$@" --with demo "$prompt" </dev/null
}

# confirm_download exits unless the user agrees. Without a terminal it only prints the notice.
confirm_download() {
	if [ ! -t 0 ]; then
		echo "$1" >&2
		return
	fi
	printf '%s Continue? [Y/n] ' "$1" >&2
	read -r answer
	case $answer in
	'' | [Yy]*) ;;
	*) echo "Nothing was downloaded. Set a key such as DEEPSEEK_API_KEY, or use MODEL=local/FILE.gguf." >&2 && exit 1 ;;
	esac
}

lacks_default_model() { bin/patchbay models 2>/dev/null | grep -q 'on first use'; }

# install_engine keeps the user's own llama-server, unless it is one that doctor reports as slow.
install_engine() {
	[ -z "${PATCHBAY_LLAMA_SERVER:-}" ] || return 0
	if [ ! -f .tools/llama/installed ]; then
		if command -v llama-server >/dev/null && ! bin/patchbay doctor --model local --with demo | grep -q AVX2; then
			return
		fi
		confirm_download "llama.cpp will be installed into .tools/llama (about 300 MB)."
		if ! scripts/install-llama.sh; then
			echo "Set a key such as DEEPSEEK_API_KEY, or put llama.cpp's llama-server on PATH:" >&2
			echo "\`brew install llama.cpp\` and https://github.com/ggml-org/llama.cpp/releases have builds." >&2
			exit 1
		fi
	fi
	export PATCHBAY_LLAMA_SERVER="$PWD/.tools/llama/bin/llama-server"
}

# install_fallback_model resumes an interrupted download, and deletes the checkpoint after the conversion.
install_fallback_model() {
	checkpoint=.tools/models/SmolLM3-3B
	mkdir -p "$checkpoint"
	for file in config.json tokenizer.json tokenizer_config.json chat_template.jinja \
		model-00001-of-00002.safetensors model-00002-of-00002.safetensors; do
		[ ! -f "$checkpoint/$file" ] || continue
		echo "downloading $file" >&2
		curl --fail --location --progress-bar --continue-at - --output "$checkpoint/$file.part" \
			"${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM3-3B/resolve/main/$file"
		mv "$checkpoint/$file.part" "$checkpoint/$file"
	done
	python3 -m venv .tools/converter
	.tools/converter/bin/pip install --quiet --requirement scripts/requirements.txt
	.tools/converter/bin/python scripts/convert_smollm3.py "$checkpoint" "$fallback_file"
	rm -r "$checkpoint"
}

# A .env needs trust. The user already runs this clone's code, and git ignores the file, so it is the user's own.
if [ -f .env ]; then
	echo "+ patchbay trust --yes" >&2
	bin/patchbay trust --yes >&2
fi

prompt=${PROMPT:-What is the email address of user 001?}
if [ -z "$model" ] && bin/patchbay models 2>/dev/null | grep '^\*' | grep -qv '^\* local'; then
	run_task
	exit
fi
case ${model:=local} in local*) install_engine ;; esac
if [ "$model" != local ] || ! lacks_default_model; then
	run_task --model "$model"
	exit
fi

if [ ! -f "$fallback_file" ]; then
	confirm_download "No model key is set, so Qwen3-4B (2.5 GB) will be downloaded."
	status=0
	run_task --model local || status=$?
	if [ "$status" != 1 ] || ! lacks_default_model; then
		exit "$status"
	fi
	confirm_download "The hub did not supply Qwen3-4B, so SmolLM3-3B (6.2 GB) will be downloaded and converted to 1.9 GB."
	install_fallback_model
fi
run_task --model "local/$fallback_file"
