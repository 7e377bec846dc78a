#!/bin/bash
#SBATCH --job-name=compile
#SBATCH --array=0-3
#SBATCH --cpus-per-task=2
# One part for each task of the array: sbatch compile.sbatch SOURCE CACHE
# To run one of four again: PARTS=4 sbatch --array=2 compile.sbatch SOURCE CACHE
exec dlcache build --short-side 256 --part "$SLURM_ARRAY_TASK_ID/${PARTS:-$SLURM_ARRAY_TASK_COUNT}" -- "$1" "$2"
