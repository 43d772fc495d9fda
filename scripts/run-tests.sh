#!/usr/bin/env bash
# Runs the tests, after setting up what is missing. Arguments go to vitest, such as a part of a test file's name.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/setup.sh
exec node_modules/.bin/vitest run "$@"
