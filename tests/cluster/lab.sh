#!/usr/bin/env bash
# lab.sh FOLDER PYTHON: inside a private network namespace, make a head and two workers that share no folder,
# and drive them as a user would. FOLDER holds cluster.yaml, dist/cluster, study, cohort.csv and the manual's commands.
set -euo pipefail
lab=$1 python=$2
export HOME=$lab/laptop PATH=$(dirname "$python"):$PATH RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
mkdir -p "$HOME/.ssh"
ssh-keygen -q -t ed25519 -N '' -f "$HOME/.ssh/fairsweep"
ip link add lab type bridge && ip addr add 10.77.0.1/24 dev lab && ip link set lab up

node() {  # runs inside the node's own namespaces
  local number=$1 home=/mnt/home
  until ip link show "node$number" >/dev/null 2>&1; do sleep 0.1; done
  hostname "node$number"
  ip link set lo up && ip addr add "10.77.0.1$number/24" dev "node$number" && ip link set "node$number" up
  # Ray finds its own address by a route look-up to this one. The route is local, so nothing leaves.
  ip route add local 8.8.8.8 dev lo src "10.77.0.1$number"
  mount -t tmpfs none /mnt && mkdir -p $home/.ssh $home/fairsweep
  cp "$HOME/.ssh/fairsweep.pub" $home/.ssh/authorized_keys
  cp -a "$lab/venv" $home/fairsweep/venv
  sed -i "1s|.*|#!$home/fairsweep/venv/bin/python|" $home/fairsweep/venv/bin/{pip,ray}
  echo "root:x:0:0::$home:/bin/bash"$'\n'"sshd:x:99:65534::/run/sshd:/bin/false" >/mnt/passwd
  echo 'root:*:19000:0:99999:7:::' >/mnt/shadow
  printf '127.0.0.1 localhost\n10.77.0.11 node1\n10.77.0.12 node2\n10.77.0.13 node3\n' >/mnt/hosts
  : >/mnt/resolv.conf
  for file in passwd shadow hosts resolv.conf; do mount --bind /mnt/$file /etc/$file; done
  # The libraries are this machine's, read through a .pth file; pip has only the project's wheel to install.
  local libraries=${python%/bin/*}
  mkdir /mnt/libraries && mount --bind "$libraries" /mnt/libraries
  for folder in "$lab" /tmp /run /dev/shm; do mount -t tmpfs none "$folder"; done
  mkdir -p "$libraries" && mount --bind /mnt/libraries "$libraries"  # in case they lie under one of those
  mkdir /run/sshd && ssh-keygen -q -t ed25519 -N '' -f /mnt/key
  /usr/sbin/sshd -D -f /dev/null -h /mnt/key -o UsePAM=no -o StrictModes=no -o "SetEnv=PIP_NO_INDEX=1 RAY_worker_niceness=0 RAY_gcs_rpc_server_reconnect_timeout_s=10 RAY_OVERRIDE_RESOURCES={\\\"CPU\\\":1}"
}
export -f node
export lab python
for number in 1 2 3; do
  unshare --net --pid --mount --uts --fork --mount-proc --kill-child bash -ec "node $number" &
  until [ "$(readlink /proc/$!/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.1; done
  ip link add "port$number" type veth peer name "node$number" netns $!
  ip link set "port$number" master lab up
done
on() { ssh -q -i "$HOME/.ssh/fairsweep" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "root@10.77.0.1$1" "${@:2}"; }
for number in 1 2 3; do for _ in $(seq 120); do on $number true && break; sleep 0.5; done; done

mount -t tmpfs none /run  # Ray's launcher keeps state outside HOME; keep that private too
export RAY_TMPDIR=/run TMPDIR=/run
cd "$lab"
bash -e up.sh
ray rsync-up cluster.yaml study/ '~/study/'  # to the head alone
on 1 touch fairsweep/sweep.log  # as a refused sweep leaves it, with no run to fetch
bash finish.sh || echo "after a failed fetch: $(on 1 pgrep -c raylet) head"
bash -e sweep.sh  # its connection ends at once, and the sweep goes on
echo "dashboard: $(on 1 ss -Htln sport = 8265)"
for number in 2 3; do for _ in $(seq 120); do on $number test -s .ray/auth_token && break; sleep 1; done; done
echo "tokens: $({ cat "$HOME/.ray/auth_token"; echo; for number in 1 2 3; do on $number cat .ray/auth_token; echo; done; } | grep . | uniq -c)"
ssh -q -i "$HOME/.ssh/fairsweep" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ExitOnForwardFailure=yes \
  -f -L 8265:127.0.0.1:8265 root@10.77.0.11 sleep 120  # as `ray dashboard` does
for _ in $(seq 20); do
  ray job list --address http://127.0.0.1:8265 | grep -q platform.sweep && echo "ray job lists the sweep" && break
  sleep 1
done
bash finish.sh
echo "runs on workers: $(on 2 ls; on 3 ls)"
left() { for number in "$@"; do on "$number" pgrep -r R,S raylet || true; done | wc -l; }
echo "left on the head: $(left 1)"
for _ in $(seq 60); do [ "$(left 2 3)" = 0 ] && break; sleep 1; done
echo "left on the workers: $(left 2 3)"
