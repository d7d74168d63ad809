#!/usr/bin/env bash
# Makes sure of Node.js 26, which builds the browser player. The Makefile has .tools/node/bin on its PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

if node -e 'process.exit(+(parseInt(process.versions.node) < 26))' 2>/dev/null && command -v npm >/dev/null; then
    exit
elif command -v micromamba >/dev/null; then
    echo "Getting Node.js 26 from conda-forge."
    micromamba create -qy -p "$PWD/.tools/node" -c conda-forge nodejs=26
else
    echo "Node.js 26 and its npm are needed to build the browser player: see https://nodejs.org." >&2
    exit 1
fi
