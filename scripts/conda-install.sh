#!/bin/sh
# Installs conda-forge packages into a directory: conda-install.sh DIR PACKAGE...
set -eu
dir=$PWD/$1
shift
for manager in micromamba mamba conda; do
	if command -v "$manager" >/dev/null; then
		echo "Installing $* into $dir" >&2
		exec "$manager" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" >&2
	fi
done
echo "Installing $* needs micromamba, mamba or conda on PATH." >&2
exit 1
