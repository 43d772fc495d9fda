#!/usr/bin/env bash
# Runs specguard from this checkout, first installing and building whatever is missing or out of date.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if ! command -v node >/dev/null || ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
  echo "error: specguard needs Node.js 20 or later. Install it, then run this again." >&2
  exit 1
fi

(
  cd "$root"
  if [ ! -f node_modules/.package-lock.json ] || [ package-lock.json -nt node_modules/.package-lock.json ]; then
    echo "Installing dependencies..."
    npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error
  fi
  main=dist/pipelines/cli/main.js
  if [ ! -f $main ] || [ -n "$(find featurebench pipelines -name '*.ts' -newer $main)" ]; then
    echo "Building..."
    npm run --silent build
  fi
) >&2

exec node "$root/dist/pipelines/cli/main.js" "$@"
