#!/bin/bash
#SBATCH --job-name=merge
#SBATCH --cpus-per-task=2
# Run this once all parts are compiled: sbatch merge.sbatch CACHE
exec dlcache merge -- "$1"
