#!/bin/sh
# Lints the Python and JavaScript outside web/, and type-checks the examples.
set -eu
cd "$(dirname "$0")/.."
.tools/venv/bin/ruff check --no-cache $(git ls-files '*.py')
.tools/venv/bin/mypy --strict --cache-dir /dev/null examples/python
web/node_modules/.bin/biome lint --error-on-warnings $(git ls-files '*.mjs' '*.cjs')

# The example's imports resolve beside the installed peers.
rm -rf .tools/node/example
mkdir .tools/node/example
cp examples/node/server.mjs examples/node/*.json .tools/node/example
web/node_modules/.bin/tsc --project .tools/node/example
