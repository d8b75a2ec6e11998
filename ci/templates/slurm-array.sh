#!/bin/bash
# One shard of a dlshake command, as a task of a Slurm job array. Submit it, and then its merge job,
# from a folder that every node shares:
#
#     array=$(sbatch --parsable --array=1-20 slurm-array.sh rate -n 1000000 -- ./host)
#     sbatch --dependency="afterany:${array%%;*}" slurm-merge.sh "${array%%;*}"
#
# Number the tasks from 1, without gaps. To run one again, give both numbers of the first array:
#
#     SHARDS=20 ARRAY=1234 sbatch --array=7 slurm-array.sh rate -n 1000000 -- ./host
#
# At the time limit Slurm sends SIGTERM, on which dlshake reports the trials that have finished.
#
#SBATCH --job-name=dlshake
#SBATCH --array=1-4
#SBATCH --cpus-per-task=2
#SBATCH --time=01:00:00
#SBATCH --output=dlshake-%A-%a.log
set -euo pipefail

verb=${1:?give the arguments for dlshake, such as: rate -n 1000 -- ./host}
shift
shard=${SLURM_ARRAY_TASK_ID:?submit this file with sbatch}
results=dlshake-results/${ARRAY:-$SLURM_ARRAY_JOB_ID}
mkdir -p "$results"
exec dlshake "$verb" --shard "$shard/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" \
    --out "$results/out-$shard" --json "$results/shard-$shard.json" "$@"
