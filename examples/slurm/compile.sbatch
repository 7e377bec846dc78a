#!/bin/bash
#SBATCH --job-name=compile
#SBATCH --array=0-3
#SBATCH --cpus-per-task=2
# Each task of the array compiles one part: sbatch compile.sbatch SOURCE CACHE
# To rerun part 2 of 4: PARTS=4 sbatch --array=2 compile.sbatch SOURCE CACHE
exec dlcache build --short-side 256 --part "$SLURM_ARRAY_TASK_ID/${PARTS:-$SLURM_ARRAY_TASK_COUNT}" -- "$1" "$2"
