#!/usr/bin/env bash
# Runs specguard from this checkout, after setting up what is missing.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
"$here/setup.sh" >&2
exec node "$here/../dist/pipelines/cli/main.js" "$@"
