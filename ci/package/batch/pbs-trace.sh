#!/bin/bash
#PBS -N trace
#PBS -l select=1:ncpus=2:mpiprocs=2
#PBS -l walltime=00:30:00
#PBS -j oe
#PBS -V
#
# qsub -v PROGRAM=./app[,ARGUMENTS='A B'] pbs-trace.sh
# Traces the program into trace-JOBID. pbs-analyse.sh reads that, also after a time limit or a crash.
set -euo pipefail

cd "$PBS_O_WORKDIR"
read -ra arguments <<<"${ARGUMENTS:-}"
"${MPIEXEC:-mpiexec}" -n "$(wc -l <"$PBS_NODEFILE")" \
    tractor -o "trace-$PBS_JOBID" "${PROGRAM:?give it with qsub -v}" "${arguments[@]}"
