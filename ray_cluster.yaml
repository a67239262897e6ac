# A CPU head and autoscaling GPU workers on AWS. It has not been launched on a cloud.
# docs/cluster.md has the steps. Replace each value in capitals.
cluster_name: simulee
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  use_internal_ips: true # so run `ray up` from inside the network, or over a VPN
  cache_stopped_nodes: false # a stopped node would keep its disk

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # it runs drivers, and no model
    node_config: &node
      InstanceType: m7i.xlarge
      ImageId: IMAGE_ID # Ubuntu 22.04 or later, with NVIDIA's driver. Ray's default is too old
      # Without a group of your own, Ray makes one that opens SSH to the world. Yours should admit
      # its own members on every port, and your addresses on 22.
      SecurityGroupIds: [SECURITY_GROUP]
      SubnetIds: [PRIVATE_SUBNET]
      IamInstanceProfile: {Name: INSTANCE_PROFILE}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 256, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g6e.2xlarge

# The wheel from `uv build`, and the token from `ray get-auth-token --generate`. Nothing else.
file_mounts:
  ~/dist: ./dist
  ~/.ray/auth_token: ~/.ray/auth_token
cluster_synced_files: []

setup_commands:
  - python3 -m pip install --user uv
  - python3 -m uv venv --allow-existing --python 3.11 ~/venv
  - python3 -m uv pip install --python ~/venv ~/dist/simulee-*.whl boto3
  - >-
    grep -q simulee ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:// # simulee' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
