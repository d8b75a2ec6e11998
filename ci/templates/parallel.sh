#!/bin/bash
# Splits one dlshake command into shards with GNU parallel, and merges their reports:
#
#     parallel.sh 4 rate -n 10000 -- ./host
#
# The exit status is that of `dlshake report`. RESULTS names a new or empty folder for the reports.
# Options for GNU parallel, such as --jobs 2, go in PARALLEL.
set -euo pipefail

if (($# < 2)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SHARDS run|rate|test ARGUMENT..." >&2
    exit 2
fi
export SHARDS=$1 VERB=$2 RESULTS=${RESULTS:-dlshake-results/$(date -u +%Y%m%dT%H%M%S)-$$}
shift 2
mkdir -p "$RESULTS"
if [[ $(ls -A "$RESULTS") ]]; then
    echo "$0: $RESULTS is not empty, and old reports would be merged with the new ones" >&2
    exit 2
fi

# The arguments travel in the environment, since parallel would rewrite any {} among them.
export ARGUMENTS=${*@Q}
# shellcheck disable=SC2317 # parallel calls it
run_shard() {
    local shard=$1
    eval "set -- $ARGUMENTS"
    dlshake "$VERB" --shard "$shard/$SHARDS" --out "$RESULTS/out-$shard" \
        --json "$RESULTS/shard-$shard.json" "$@" >"$RESULTS/shard-$shard.log"
}
export -f run_shard

# The merge gives the verdict, and names any shard that left no report.
seq "$SHARDS" | PARALLEL_SHELL=$BASH parallel run_shard || true
echo "The reports are in $RESULTS"
exec dlshake report --json "$RESULTS/merged.json" --html "$RESULTS/merged.html" \
    "$RESULTS"/shard-*.json
