#!/usr/bin/env bash
# slurm_lab.sh FOLDER PYTHON limit|scancel: inside a private network namespace, start a Slurm controller and two nodes,
# which share FOLDER and the checkout. Submit a sweep, stop it in that way, and resume it.
. "$(dirname "$0")/machines.sh"
export SLURM_CONF=$lab/slurm.conf FAIRSWEEP_VENV=${python%/bin/*}
echo '{}' >"$HOME/ray_bootstrap_config.yaml"  # or Ray's head looks up cloud metadata
mount -t tmpfs none /sys/fs/cgroup  # Slurm must leave this machine's control groups alone
echo CgroupPlugin=cgroup/v1 >"$lab/cgroup.conf"
cat >"$SLURM_CONF" <<END
ClusterName=lab
SlurmctldHost=laptop
AuthInfo=socket=$lab/munge.socket
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MessageTimeout=60
NodeName=node[1-2] CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES
END

node() {  # runs inside the node's own namespaces
  own_folders_but "$lab" "$PWD" "$FAIRSWEEP_VENV"
  mkdir /run/slurm
  slurmd -D >"$lab/node$number.log" 2>&1
}
mungekey --create --keyfile=/run/munge.key
munged --force --origin=127.0.0.1 --socket="$lab/munge.socket" \
  --key-file=/run/munge.key --pid-file=/run/munge.pid --log-file=/run/munge.log --seed-file=/run/munge.seed
start_machines 2
mkdir /run/slurm
unshare --uts bash -c 'hostname laptop && exec slurmctld -D' >"$lab/controller.log" 2>&1 &
nodes_are_idle() { [ "$(sinfo --noheader --format='%D %t')" = '2 idle' ]; }
await nodes_are_idle

submit() {
  job=$(sbatch --parsable --cpus-per-task=1 --mem=4G --output="$lab/job%j.log" cluster/slurm.sh \
    --space "$lab/space.yaml" --data "$lab/cohort.csv" --label died --sensitive sex --out "$lab/run" "$@")
}
has_ended() { [ -z "$(squeue --noheader --job="$job")" ]; }
nodes_used() { grep -srhoE --include=trial.json '"node": ?"\w+"' "$lab/run" | sort -u | wc -l; }
both_have_worked() { [ "$(nodes_used)" = 2 ] || has_ended; }
finish() {  # says how the job ended and what it left on the nodes, and keeps a copy of the run as it then is
  await has_ended
  cat "$lab/job$job.log"
  echo "$1: left [$(srun --nodes=2 --mem=1G bash -c 'ls /tmp | grep ^fairsweep-; pgrep -l -r R,S "ray|gcs"; true')]," \
    "$(scontrol show job "$job" | grep -oE '\bExitCode=\S+')"
  cp -a "$lab/run" "$lab/$1"
}

submit --trials 5000
await both_have_worked
srun --jobid="$job" --overlap --nodes=2 pgrep -a raylet | grep -oE 'static_resource_list=\S+'
case $3 in
  limit) scontrol update JobId="$job" TimeLimit=5 ;;  # so its last five minutes have begun
  scancel) scancel "$job" ;;
esac
finish stopped

submit --trials $(($(find "$lab/run" -name trial.json | wc -l) + 8))
finish resumed
end_capture
