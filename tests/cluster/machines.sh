# Sourced by a lab, which is run as `LAB FOLDER PYTHON` in private network, PID and mount namespaces. It makes machines
# node1, node2... at 10.77.0.11, 10.77.0.12... on a bridge, whose traffic goes to FOLDER/capture.pcap.
set -euo pipefail
export lab=$1 python=$2
export HOME=$lab/laptop PATH=$(dirname "$python"):$PATH:/usr/sbin RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
mkdir -p "$HOME"
mount -t tmpfs none /run
printf '127.0.0.1 localhost\n10.77.0.1 laptop\n10.77.0.11 node1\n10.77.0.12 node2\n10.77.0.13 node3\n' >/run/hosts
: >/run/resolv.conf
for file in hosts resolv.conf; do mount --bind /run/$file /etc/$file; done

await() {  # until a command succeeds
  local deadline=$((SECONDS + 300))
  until "$@"; do
    [ $SECONDS -lt $deadline ] || { echo "gave up waiting for: $*" >&2; exit 1; }
    sleep 0.5
  done
}

boot() {  # runs inside a machine's own namespaces, and ends in the lab's function `node`
  local number=$1
  await ip link show "node$number" >/dev/null 2>&1
  hostname "node$number"
  ip link set lo up && ip addr add "10.77.0.1$number/24" dev "node$number" && ip link set "node$number" up
  # Ray finds its own address by a route look-up to this one. The route is local, so nothing leaves.
  ip route add local 8.8.8.8 dev lo src "10.77.0.1$number"
  mount -t tmpfs none /mnt
  node
}

own_folders_but() {  # a machine gets its own /tmp, /run and /dev/shm, and still sees these, which may lie in them
  local folder
  for folder in "$@"; do mkdir -p "/mnt/kept$folder" && mount --bind "$folder" "/mnt/kept$folder"; done
  for folder in /tmp /run /dev/shm; do mount -t tmpfs none $folder; done
  for folder in "$@"; do mkdir -p "$folder" && mount --bind "/mnt/kept$folder" "$folder"; done
}

start_machines() {
  ip link add lab type bridge && ip addr add 10.77.0.1/24 dev lab && ip link set lab up
  tcpdump -i lab -Z root -B 65536 -w - tcp >"$lab/capture.pcap" 2>"$lab/capture.log" &
  capture=$!
  await grep -qs listening "$lab/capture.log"
  export -f await boot own_folders_but node
  for number in $(seq "$1"); do
    unshare --net --pid --mount --uts --fork --mount-proc --kill-child bash -ec "boot $number" &
    until [ "$(readlink /proc/$!/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.1; done
    ip link add "port$number" type veth peer name "node$number" netns $!
    ip link set "port$number" master lab up
  done
}

end_capture() {
  kill $capture && wait $capture
  grep -q '^0 packets dropped' "$lab/capture.log" || { cat "$lab/capture.log" >&2; exit 1; }
}
