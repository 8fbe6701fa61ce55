# fairsweep on a lab's own machines, over SSH. Each needs Python 3.11 or later with venv, and rsync.
# From the checkout: `make cluster-files`, then `ray up cluster-ssh.yaml`. docs/clusters.md has the rest.
cluster_name: fairsweep

provider:
  type: local
  head_ip: YOUR.HEAD.ADDRESS  # EDIT
  worker_ips: [FIRST.WORKER.ADDRESS, SECOND.WORKER.ADDRESS]  # EDIT

auth:
  ssh_user: YOUR_USER  # EDIT
  ssh_private_key: ~/.ssh/fairsweep  # a key made for this cluster: Ray copies it to the head

# From here on, this file and cluster.yaml are the same.
file_mounts:
  ~/fairsweep/files: dist/cluster  # with the authority's key, from which node.sh turns on Ray's TLS
setup_commands:
  - bash ~/fairsweep/files/node.sh install
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - bash ~/fairsweep/files/node.sh restart ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - bash ~/fairsweep/files/node.sh restart ray start --address="$RAY_HEAD_IP:6379"
