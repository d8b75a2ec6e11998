#!/bin/bash
# Merges the reports of the job array with this id; slurm-array.sh shows how to submit both.
# Depend on the array with afterany, because a task that found a bug ends with status 1.
# Further arguments go to `dlshake report`, whose status is this job's.
#
#SBATCH --job-name=dlshake-merge
#SBATCH --time=00:10:00
#SBATCH --output=dlshake-merge-%j.log
set -euo pipefail

results=dlshake-results/${1:?give the id of the job array}
shift
exec dlshake report --json "$results/merged.json" --html "$results/merged.html" "$@" \
    "$results"/shard-*.json
