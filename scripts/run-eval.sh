#!/usr/bin/env bash
# Sets up what is missing, then runs "specguard eval". Variables such as BASELINE and MODEL come from the
# environment, and arguments are passed on; --help lists both.
exec "$(dirname "${BASH_SOURCE[0]}")/specguard.sh" eval "$@"
