# fairsweep on AWS: a small CPU head, and GPU workers that start when a sweep needs them.
# From the checkout: `make cluster-files`, then `ray up cluster.yaml`. docs/clusters.md has the rest.
cluster_name: fairsweep
max_workers: 8
idle_timeout_minutes: 5
upscaling_speed: 8

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false  # `ray down` deletes the disks, which held your data
  security_group:
    GroupName: fairsweep
    IpPermissions:
      # EDIT: the address that you connect from. Nothing else is open.
      - {IpProtocol: tcp, FromPort: 22, ToPort: 22, IpRanges: [{CidrIp: YOUR.ADDRESS.HERE/32}]}

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the head only drives the sweep
    node_config:
      InstanceType: m7i.xlarge
      # AWS resolves this to its current Ubuntu image with NVIDIA drivers, in any region.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g6.xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}  # remove this line for on-demand machines

# From here on, this file and cluster-ssh.yaml are the same.
file_mounts:
  ~/fairsweep/files: dist/cluster
setup_commands:
  - bash ~/fairsweep/files/node.sh install
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - bash ~/fairsweep/files/node.sh head
worker_start_ray_commands:
  - bash ~/fairsweep/files/node.sh worker "$RAY_HEAD_IP"
