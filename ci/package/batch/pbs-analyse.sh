#!/bin/bash
#PBS -N analyse
#PBS -l select=1:ncpus=2:mpiprocs=2
#PBS -l walltime=00:15:00
#PBS -j oe
#PBS -V
#
# qsub -W depend=afterany:JOBID -v TRACED=JOBID pbs-analyse.sh
# Matches and analyses the trace of that job, on any number of processes. The report goes to this job's log.
set -euo pipefail

cd "$PBS_O_WORKDIR"
folder=trace-${TRACED:?give the id of the traced job with qsub -v}
"${MPIEXEC:-mpiexec}" -n "$(wc -l <"$PBS_NODEFILE")" pmat -w "$folder" -o "$folder/out"
