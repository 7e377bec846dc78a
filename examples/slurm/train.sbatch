#!/bin/bash
#SBATCH --job-name=train
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=1
#SBATCH --requeue
#SBATCH --open-mode=append
# Run one task for each GPU, and divide the node's cores among them:
# sbatch train.sbatch train.py CACHE RUN_FOLDER
MASTER_ADDR=${MASTER_ADDR:-$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)}
export MASTER_ADDR MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit python "$@"
