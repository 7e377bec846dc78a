#!/bin/bash
# Compiles a folder of classes in parts, merges them, and trains: submit.sh SOURCE CACHE RUN_FOLDER
# All three paths must be on a filesystem that the nodes share. dlcache and torch must be installed.
# TRAIN holds more options for the training job, such as "--nodes=2 --gpus-per-node=4".
set -euo pipefail
here=$(dirname "$(realpath "$0")")
source=$1 cache=$2 run=$3
read -ra options <<< "${TRAIN:-}"
mkdir -p "$run"
submit() { sbatch --parsable --output="$run/%x-%j.log" "$@" | cut -d ';' -f 1; }

parts=$(submit "$here/compile.sbatch" "$source" "$cache")
merged=$(submit --dependency="afterok:$parts" "$here/merge.sbatch" "$cache")
submit --dependency="afterok:$merged" "${options[@]}" "$here/train.sbatch" "$here/train.py" "$cache" "$run"
