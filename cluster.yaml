# fairsweep on AWS: a small CPU head, and workers that start when a sweep needs them. From the checkout, and again after
# each change to this file: `make cluster-files`, then `ray up cluster.yaml`. docs/clusters.md has the rest.
cluster_name: &name fairsweep
max_workers: 8
idle_timeout_minutes: 5
upscaling_speed: 8

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false  # `ray down` deletes the disks, which held your data
  security_group:
    GroupName: *name
    IpPermissions:
      # EDIT: the public address that you connect from. `make cluster-files` closes everything else.
      - {IpProtocol: tcp, FromPort: 22, ToPort: 22, IpRanges: [{CidrIp: YOUR.ADDRESS.HERE/32}]}

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the head only drives the sweep
    node_config:
      InstanceType: m7i.xlarge
      # `make cluster-files` fills in the next three lines. Until then, `ray up` fails and starts nothing.
      SecurityGroupIds: [&group run-make-cluster-files-first]
      IamInstanceProfile: {Name: &profile run-make-cluster-files-first}
      ImageId: &image latest
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g6.xlarge
      SecurityGroupIds: [*group]
      ImageId: *image
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}  # remove this line for on-demand machines

# From here on, this file and cluster-ssh.yaml are the same.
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
