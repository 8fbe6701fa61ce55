#!/usr/bin/env bash
# Runs on each node of a cluster: `node.sh install`, then `node.sh restart ray start ARGUMENTS...`.
# On the head, `node.sh sweep ARGUMENTS...` starts a sweep, and `node.sh wait` shows the log until every sweep has ended.
set -euo pipefail
root=~/fairsweep
files=$root/files

# What Ray needs here, and what `ray exec` and `ray attach` need later.
environment() {
  cat <<'END'
export PATH=~/fairsweep/venv/bin:$PATH
export RAY_AUTH_MODE=token  # `ray up` brings the laptop's ~/.ray/auth_token
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
if [ -d ~/fairsweep/data ]; then export FAIRSWEEP_DATA=~/fairsweep/data; fi
if [ -f ~/fairsweep/"$HOSTNAME.pem" ]; then  # machines may share a home, and not all of them are nodes
  export RAY_USE_TLS=1 RAY_TLS_CA_CERT=~/fairsweep/files/authority.crt
  export RAY_TLS_SERVER_CERT=~/fairsweep/$HOSTNAME.pem RAY_TLS_SERVER_KEY=~/fairsweep/$HOSTNAME.pem
fi
END
}
eval "$(environment)"
. "$files/hide_system_cuda.sh"

case $1 in
  install)
    chmod 700 "$root"
    if [ ! -x "$root/venv/bin/pip" ]; then
      if ! python3 -c 'import ensurepip' 2>/dev/null; then  # Ubuntu ships it apart
        sudo apt-get update -q && sudo apt-get -o DPkg::Lock::Timeout=600 install -qy python3-venv
      fi
      python3 -m venv "$root/venv"
    fi
    wheel=$(echo "$files"/fairsweep-*.whl)
    pip install -q -c "$files/constraints.txt" "${wheel}[aws,dashboards]"
    pip install -q --no-deps --force-reinstall "$wheel"  # the checkout may have changed, and not the version
    environment >"$root/environment"
    line='. ~/fairsweep/environment'
    grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" >>~/.bashrc
    for profile in ~/.bash_profile ~/.bash_login ~/.profile; do [ -f "$profile" ] && break; done
    grep -qsxF "$line" "$profile" || printf '\n%s\n' "$line" >>"$profile"
    ;;
  restart)
    shift
    ray stop
    python "$files/tls.py" node "$files" "$root/$HOSTNAME.pem"
    eval "$(environment)"  # which now turns TLS on
    ulimit -n "$(ulimit -Hn)"
    # The newer autoscaler never starts the workers of the `local` provider.
    RAY_enable_autoscaler_v2=0 "$@" --disable-usage-stats
    ;;
  sweep)  # in a session of its own, so that it outlives the SSH connection
    shift
    setsid -f flock --shared --close "$root/sweep.lock" \
      python -m platform.sweep --address auto "$@" </dev/null >>"$root/sweep.log" 2>&1
    sleep 1  # until it has left this terminal
    echo "Started. Its output goes to ~/fairsweep/sweep.log"
    ;;
  wait)
    flock "$root/sweep.lock" true &
    tail --follow --pid=$! "$root/sweep.log"
    wait $!
    ;;
esac
