#!/usr/bin/env bash
# fairsweep on Slurm. From the checkout, which every node must see: `sbatch cluster/slurm.sh SWEEP_ARGUMENTS...`.
# Options before the script's name replace those below, as in `sbatch --nodes=4 --gpus-per-node=2 cluster/slurm.sh ...`.
#SBATCH --job-name=fairsweep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
# Five minutes before the time is up, the sweep is told to write its report and stop. The same command resumes.
#SBATCH --signal=B:TERM@300
set -euo pipefail
export PATH=${FAIRSWEEP_VENV:-$PWD/.venv}/bin:$PATH
. cluster/hide_system_cuda.sh

# Other users share these machines, so the job has a token of its own.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
export RAY_TMPDIR=/tmp/fairsweep-$SLURM_JOB_ID  # Ray may spill the data there, so it is private, and is removed
srun mkdir -p -m 700 "$RAY_TMPDIR"
stop_ray() {
  echo "Stopping Ray. Slurm reports its steps as cancelled or killed."
  kill $(jobs -p) 2>/dev/null || true
  wait
  srun rm -rf "$RAY_TMPDIR"
}
trap stop_ray EXIT
# After `scancel` no new step can start, so each node removes its own folder, once Ray has ended without delay.
tidily=(bash -c 'trap "rm -rf $RAY_TMPDIR" TERM; RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0 "$@"' -)

# Slurm's own messages are not encrypted, so no key is sent: each node is its own authority, and all trust all.
export RAY_USE_TLS=1 RAY_TLS_CA_CERT=$RAY_TMPDIR/trusted.crt
export RAY_TLS_SERVER_CERT=$RAY_TMPDIR/node.pem RAY_TLS_SERVER_KEY=$RAY_TMPDIR/node.pem
srun python cluster/tls.py authority "$RAY_TMPDIR"
srun python cluster/tls.py node "$RAY_TMPDIR" "$RAY_TLS_SERVER_CERT"
trusted=$(srun --label cat "$RAY_TMPDIR/authority.crt" | sort --stable -n | sed 's/^ *[0-9]*: //')
srun tee "$RAY_TLS_CA_CERT" <<<"$trusted" >/dev/null

head=$SLURMD_NODENAME  # the node that runs this script
port=$((20000 + SLURM_JOB_ID % 10000))  # two jobs may share a node
# Ray would count all of a node's CPUs and memory, not only the job's. It finds the job's GPUs in CUDA_VISIBLE_DEVICES.
start=(ray start --block --disable-usage-stats --num-cpus="$SLURM_CPUS_PER_TASK" --min-worker-port=0 --max-worker-port=0)
megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_PER_TASK))}
if [ "$megabytes" -gt 0 ]; then  # --mem=0 takes the whole node
  store=$((megabytes * 3 / 10))  # Ray's usual share
  start+=(--object-store-memory=$((store * 2 ** 20)) --memory=$(((megabytes - store) * 2 ** 20)))
fi

srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$head" \
  "${tidily[@]}" "${start[@]}" --head --port="$port" --include-dashboard=false --ray-client-server-port=$((port - 10000)) &
head_step=$!
until [ -s "$RAY_TMPDIR/ray/ray_current_cluster" ]; do  # Ray writes its address there once the head is up
  kill -0 "$head_step" || { echo "Ray's head did not start on $head" >&2; exit 1; }
  sleep 1
done
address=$(cat "$RAY_TMPDIR/ray/ray_current_cluster")

workers=$((SLURM_JOB_NUM_NODES - 1))
if [ "$workers" -gt 0 ]; then
  srun --nodes="$workers" --ntasks="$workers" --cpus-per-task="$SLURM_CPUS_PER_TASK" --exclude="$head" \
    "${tidily[@]}" "${start[@]}" --address="$address" &
fi

# --cpus states the demand, so the sweep starts at once and takes each node as it joins.
python -m platform.sweep --address "$address" --cpus $((SLURM_JOB_NUM_NODES * SLURM_CPUS_PER_TASK)) "$@" &
sweep=$!
trap 'kill -TERM "$sweep"; wait "$sweep"; exit' TERM
wait "$sweep"
