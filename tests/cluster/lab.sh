#!/usr/bin/env bash
# lab.sh FOLDER PYTHON: inside a private network namespace, make a head and two workers that share no folder,
# and drive them as a user would. FOLDER holds cluster.yaml, dist/cluster, study, cohort.csv and the manual's commands.
. "$(dirname "$0")/machines.sh"
mkdir "$HOME/.ssh"
ssh-keygen -q -t ed25519 -N '' -f "$HOME/.ssh/fairsweep"

node() {  # runs inside the node's own namespaces
  local home=/mnt/home
  mkdir -p $home/.ssh $home/fairsweep
  cp "$HOME/.ssh/fairsweep.pub" $home/.ssh/authorized_keys
  cp -a "$lab/venv" $home/fairsweep/venv
  sed -i "1s|.*|#!$home/fairsweep/venv/bin/python|" $home/fairsweep/venv/bin/{pip,ray}
  echo "root:x:0:0::$home:/bin/bash"$'\n'"sshd:x:99:65534::/run/sshd:/bin/false" >/mnt/passwd
  echo 'root:*:19000:0:99999:7:::' >/mnt/shadow
  for file in passwd shadow; do mount --bind /mnt/$file /etc/$file; done
  mount -t tmpfs none "$lab"
  # The libraries are this machine's, read through a .pth file; pip has only the project's wheel to install.
  own_folders_but "${python%/bin/*}"
  mkdir /run/sshd && ssh-keygen -q -t ed25519 -N '' -f /mnt/key
  /usr/sbin/sshd -D -f /dev/null -h /mnt/key -o UsePAM=no -o StrictModes=no -o "SetEnv=PIP_NO_INDEX=1 RAY_worker_niceness=0 RAY_gcs_rpc_server_reconnect_timeout_s=10 RAY_OVERRIDE_RESOURCES={\\\"CPU\\\":1}"
}
start_machines 3
on() { ssh -q -i "$HOME/.ssh/fairsweep" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "root@10.77.0.1$1" "${@:2}"; }
for number in 1 2 3; do await on $number true; done

export RAY_TMPDIR=/run TMPDIR=/run  # Ray's launcher keeps state outside HOME; keep that private too
cd "$lab"
bash -e up.sh
ray rsync-up cluster.yaml study/ '~/study/'  # to the head alone
on 1 touch fairsweep/sweep.log  # as a refused sweep leaves it, with no run to fetch
bash finish.sh || echo "after a failed fetch: $(on 1 pgrep -c raylet) head"
bash -e sweep.sh  # its connection ends at once, and the sweep goes on
echo "dashboard: $(on 1 ss -Htln sport = 8265)"
for number in 2 3; do await on $number test -s .ray/auth_token; done
echo "tokens: $({ cat "$HOME/.ray/auth_token"; echo; for number in 1 2 3; do on $number cat .ray/auth_token; echo; done; } | grep . | uniq -c)"
ssh -q -i "$HOME/.ssh/fairsweep" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ExitOnForwardFailure=yes \
  -f -L 8265:127.0.0.1:8265 root@10.77.0.11 sleep 120  # as `ray dashboard` does
for _ in $(seq 20); do
  ray job list --address http://127.0.0.1:8265 | grep -q platform.sweep && echo "ray job lists the sweep" && break
  sleep 1
done
bash finish.sh
echo "keys: $(for number in 1 2 3; do on $number 'stat -c %a fairsweep/*.pem fairsweep/files/*.key'; done | uniq -c)"
echo "runs on workers: $(on 2 ls; on 3 ls)"
left() { for number in "$@"; do on "$number" pgrep -r R,S raylet || true; done | wc -l; }
echo "left on the head: $(left 1)"
for _ in $(seq 60); do [ "$(left 2 3)" = 0 ] && break; sleep 1; done
echo "left on the workers: $(left 2 3)"
end_capture
