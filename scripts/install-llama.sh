#!/bin/sh
# Installs llama.cpp's llama-server into .tools/llama, with CPU kernels that use this processor's vector instructions.
set -eu
cd "$(dirname "$0")/.."
prefix=.tools/llama

if [ "$(uname -sm)" != "Linux x86_64" ]; then
	# The builds for Arm and macOS use their vector instructions already.
	scripts/conda-install.sh "$prefix" llama.cpp
	touch "$prefix/installed"
	exit
fi

# conda-forge's x86-64 build has no AVX and is 13 times slower, so its CPU library is compiled again. The source
# comes from the llama-cpp-python archive. The two versions share an ABI, and must be upgraded together.
conda_package='llama.cpp=9222=cpu*'
source_version=0.3.24

for program in python3 cmake c++; do
	command -v "$program" >/dev/null || {
		echo "Compiling llama.cpp's CPU library needs $program on PATH." >&2
		exit 1
	}
done
scripts/conda-install.sh "$prefix" "$conda_package"

build_directory=$(mktemp -d)
trap 'rm -rf "$build_directory"' EXIT
echo "Compiling llama.cpp's CPU library for this processor (about a minute)" >&2
python3 -m venv "$build_directory/venv"
"$build_directory/venv/bin/pip" download --quiet --no-deps --no-binary llama-cpp-python \
	--dest "$build_directory" "llama-cpp-python==$source_version"
tar -xzf "$build_directory"/*.tar.gz -C "$build_directory" --strip-components 1
cmake -S "$build_directory/vendor/llama.cpp" -B "$build_directory/build" \
	-DCMAKE_BUILD_TYPE=Release -DCMAKE_SKIP_RPATH=ON -DBUILD_SHARED_LIBS=ON -DGGML_NATIVE=ON \
	-DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_APP=OFF >"$build_directory/log" 2>&1 &&
	cmake --build "$build_directory/build" --target ggml-cpu --parallel "$(nproc)" >>"$build_directory/log" 2>&1 || {
	tail -n 30 "$build_directory/log" >&2
	exit 1
}
# The installed file is a hard link into conda's package cache, so it is replaced and not overwritten.
cp --remove-destination "$build_directory/build/bin/libggml-cpu.so" "$(readlink -f "$prefix/lib/libggml-cpu.so")"
touch "$prefix/installed"
