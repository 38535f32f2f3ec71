#!/bin/bash
#SBATCH --job-name=trace
#SBATCH --ntasks=2
#SBATCH --time=30
#
# sbatch [OPTION...] slurm-trace.sh [TRACTOR_FLAG...] PROGRAM [ARGUMENT...]
# Traces the program into trace-JOBID. slurm-analyse.sh reads that, also after a time limit or a crash.
set -euo pipefail

srun tractor -o "trace-$SLURM_JOB_ID" "$@"
