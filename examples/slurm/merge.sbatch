#!/bin/bash
#SBATCH --job-name=merge
#SBATCH --cpus-per-task=2
# Once all parts are compiled: sbatch merge.sbatch CACHE
exec dlcache merge -- "$1"
