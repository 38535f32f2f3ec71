#!/bin/bash
#SBATCH --job-name=analyse
#SBATCH --ntasks=2
#SBATCH --time=15
#
# sbatch --dependency=afterany:JOBID [OPTION...] slurm-analyse.sh JOBID [PMAT_OPTION...]
# Matches and analyses the trace of that job, on any number of tasks. The report goes to this job's log.
set -euo pipefail

folder=trace-${1:?give the id of the traced job}
shift
srun pmat -w "$folder" -o "$folder/out" "$@"
