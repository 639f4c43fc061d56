#!/bin/sh
# Installs the programs that the integration tests, the linters and the benchmarks use. It needs Node 26 and Python 3.15.
set -eu
cd "$(dirname "$0")/.."
mkdir -p .tools

system="chromium fonts-noto-cjk git mariadb-server nginx-light postgresql redis-server ripgrep tmux"
if ! command -v dpkg >/dev/null; then
	echo "Not Debian: make sure that you have $system." >&2
elif ! dpkg --status $system >/dev/null 2>&1; then
	sudo=$([ "$(id -u)" = 0 ] || echo sudo)
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $system
fi

# The store's tests use Valkey if it is installed here, and otherwise redis-server.
if [ ! -x .tools/valkey/bin/valkey-server ] && command -v micromamba >/dev/null; then
	scripts/conda-install.sh .tools/valkey valkey-server
fi

# mcp-server-git needs Git 2.42, which is newer than Debian 12's.
if [ ! -x .tools/git/bin/git ] && command -v micromamba >/dev/null; then
	scripts/conda-install.sh .tools/git git
fi

if ! cmp -s test/peers/package-lock.json .tools/node/installed; then
	mkdir -p .tools/node
	cp test/peers/package.json test/peers/package-lock.json test/peers/.npmrc .tools/node
	(cd .tools/node && npm ci && cp package-lock.json installed)
fi

if ! cmp -s test/peers/requirements.txt .tools/venv/installed; then
	python3 -m venv .tools/venv
	.tools/venv/bin/pip install --quiet --requirement test/peers/requirements.txt
	cp test/peers/requirements.txt .tools/venv/installed
fi
