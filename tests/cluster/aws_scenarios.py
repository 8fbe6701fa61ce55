"""The preparing step and Ray's own AWS provider, against moto on loopback. `test_aws.py` runs this file.

Only SSH is replaced: moto's instances are records, with no machine behind them.
"""

import json
import os
import tempfile
import urllib.request
from fnmatch import fnmatchcase
from pathlib import Path
from unittest import mock

import boto3
import botocore.client
import click
import pytest
import yaml
from moto.server import ThreadedMotoServer
from ray.autoscaler import sdk
from ray.autoscaler._private import commands, providers

from cluster import images, role
from cluster.firewall import rules_in
from cluster.prepare import prepare, prepare_command
from tests.cluster.aws_limits import broken_limits
from trainables.base.errors import BadInput, Failure

SHIPPED = (Path(__file__).parents[2] / "cluster.yaml").read_text()
REGION, ACCOUNT, ADDRESS = "us-east-1", "123456789012", "203.0.113.7"


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


class Account:
    """An empty account, and a laptop that holds the shipped file with an address filled in."""

    def __init__(self, folder):
        self.file = folder / "cluster.yaml"
        self.file.write_text(SHIPPED.replace("YOUR.ADDRESS.HERE", ADDRESS))
        self.ec2, self.iam = (boto3.client(name, region_name=REGION) for name in ("ec2", "iam"))
        self.publish_image(0)

    def publish_image(self, number):
        """As AWS does. moto refuses parameters under /aws, so another name stands in."""
        self.image = self.ec2.register_image(Name=f"image {number}")["ImageId"]
        ssm = boto3.client("ssm", region_name=REGION)
        ssm.put_parameter(Name=images.LATEST, Value=self.image, Type="String", Overwrite=True)

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def up(self):
        """`ray up`. Returns the file that it leaves on the head."""
        sent = {}

        def connect(file_mounts, **_):
            sent.update(json.loads(Path(file_mounts["~/ray_bootstrap_config.yaml"]).read_text()))
            return mock.Mock(exitcode=0)

        with mock.patch.object(commands, "NodeUpdaterThread", connect):
            sdk.create_or_update_cluster(str(self.file))
        return sent

    def instances(self):
        found = [one for group in self.ec2.describe_instances()["Reservations"] for one in group["Instances"]]
        return [one for one in found if one["State"]["Name"] != "terminated"]

    def admitted(self):
        """For each group but the VPC's own, who gets in."""
        groups = [g for g in self.ec2.describe_security_groups()["SecurityGroups"] if g["GroupName"] != "default"]
        return {g["GroupId"]: {str(rule) for rule in rules_in(g["IpPermissions"])} for g in groups}


@pytest.fixture(autouse=True)
def requests_keep_the_limits_of_aws(monkeypatch):
    """Every request, ours or Ray's. The faults are raised afterwards, so that no caller can swallow one."""
    broken, call = [], botocore.client.BaseClient._make_api_call

    def checked(client, operation, request):
        if operation not in ("RegisterImage", "PutParameter"):  # with which `Account` plays AWS's part
            shape = client.meta.service_model.operation_model(operation).input_shape
            broken.extend(broken_limits(shape, request, operation))
        return call(client, operation, request)

    monkeypatch.setattr(botocore.client.BaseClient, "_make_api_call", checked)
    yield
    assert broken == []


@pytest.fixture
def account(endpoint, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_ENDPOINT_URL": endpoint}
    settings |= {"AWS_EC2_METADATA_DISABLED": "true", "HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0"}
    settings |= {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}  # they take seconds
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    urllib.request.urlopen(f"{endpoint}/moto-api/reset", b"").close()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dist/cluster").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # Ray caches resolved files there
    monkeypatch.setattr(role, "SPREAD_SECONDS", 0)
    monkeypatch.setattr(images, "LATEST", "/stand-in" + images.LATEST)
    monkeypatch.setattr(commands, "POLL_INTERVAL", 0)
    monkeypatch.setattr(commands, "exec_cluster", mock.Mock())
    # moto takes seconds to list every instance type.
    types = [
        {"InstanceType": name, "VCpuInfo": {"DefaultVCpus": 4}, "MemoryInfo": {"SizeInMiB": 16384}}
        for name in ("m7i.xlarge", "g6.xlarge")
    ]
    monkeypatch.setattr("ray.autoscaler._private.aws.node_provider.list_ec2_instances", lambda *_: types)
    providers._clear_provider_cache()
    return Account(tmp_path)


def allowed(policy, action, resource, context):
    """AWS's rule for statements that only allow, and whose conditions are all StringEquals."""
    for statement in policy["Statement"]:
        (operator, conditions), *others = statement.get("Condition", {"StringEquals": {}}).items()
        assert statement["Effect"] == "Allow" and operator == "StringEquals" and not others
        if (
            any(fnmatchcase(action, pattern) for pattern in statement["Action"])
            and any(fnmatchcase(resource, pattern) for pattern in statement["Resource"])
            and all(context.get(key) in values for key, values in conditions.items())
        ):
            return True
    return False


def permitted(policy, operation, request, cluster_of):
    """Whether the policy lets an EC2 call through. `cluster_of` gives the tag of each existing instance."""
    arn, context = f"arn:aws:ec2:{REGION}:{ACCOUNT}", {"aws:RequestedRegion": REGION}
    if operation == "RunInstances":
        tags = [tag for block in request["TagSpecifications"] for tag in block["Tags"]]
        context |= {f"aws:RequestTag/{tag['Key']}": tag["Value"] for tag in tags}
        typed = context | {"ec2:InstanceType": request["InstanceType"]}
        parts = [f"subnet/{request['SubnetId']}", f"key-pair/{request['KeyName']}", "volume/*", "network-interface/*"]
        parts += [f"security-group/{group}" for group in request["SecurityGroupIds"]]
        checks = [("ec2:RunInstances", f"{arn}:{part}", context) for part in parts]
        checks.append(("ec2:RunInstances", f"{arn}:instance/*", typed))
        checks.append(("ec2:RunInstances", f"arn:aws:ec2:{REGION}::image/{request['ImageId']}", context))
        checks.append(("ec2:CreateTags", f"{arn}:instance/*", typed | {"ec2:CreateAction": "RunInstances"}))
        if "IamInstanceProfile" in request:
            checks.append(("iam:PassRole", f"arn:aws:iam::{ACCOUNT}:role/any", context))
    elif operation.startswith("Describe"):
        checks = [(f"ec2:{operation}", "*", context)]
    else:
        checks = [
            (f"ec2:{operation}", f"{arn}:instance/{id}", context | {"ec2:ResourceTag/ray-cluster-name": cluster_of(id)})
            for id in request.get("InstanceIds") or request["Resources"]
        ]
    return all(allowed(policy, *check) for check in checks)


def test_from_preparing_to_ray_down(account):
    prepare(account.file)
    on_head = account.up()
    (head,) = account.instances()
    (group,) = [group["GroupId"] for group in head["SecurityGroups"]]
    assert account.admitted() == {group: {f"{ADDRESS}/32 on port 22", f"{group} on every port"}}
    assert on_head["file_mounts"].keys() >= {"~/.ray/auth_token"}  # the laptop's token goes on to the workers

    name = head["IamInstanceProfile"]["Arn"].split("/")[-1]
    (held,) = account.iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Roles"]
    assert account.iam.list_attached_role_policies(RoleName=held["RoleName"])["AttachedPolicies"] == []
    (policy_name,) = account.iam.list_role_policies(RoleName=held["RoleName"])["PolicyNames"]
    policy = account.iam.get_role_policy(RoleName=held["RoleName"], PolicyName=policy_name)["PolicyDocument"]

    # All that the head's autoscaler asks of its provider.
    calls, call = [], botocore.client.BaseClient._make_api_call

    def recorded(client, operation, request):
        calls.append((operation, request))
        return call(client, operation, request)

    with mock.patch.object(botocore.client.BaseClient, "_make_api_call", recorded):
        provider = providers._get_node_provider(on_head["provider"], on_head["cluster_name"], use_cache=False)
        provider.create_node(on_head["available_node_types"]["gpu"]["node_config"], {"ray-node-type": "worker"}, 2)
        workers = provider.non_terminated_nodes({"ray-node-type": "worker"})
        assert provider.internal_ip(workers[0]) and provider.is_running(workers[0])
        provider.set_node_tags(workers[0], {"ray-node-status": "up-to-date"})
        provider.terminate_nodes(workers[:1])
        provider.create_node(on_head["available_node_types"]["gpu"]["node_config"], {"ray-node-type": "worker"}, 1)
    assert {operation for operation, _ in calls} == {
        action.removeprefix("ec2:") for statement in policy["Statement"] for action in statement["Action"]
    }
    assert all(permitted(policy, *call, lambda _: "fairsweep") for call in calls)

    launch = next(request for operation, request in calls if operation == "RunInstances")
    assert (launch["ImageId"], launch["SecurityGroupIds"]) == (account.image, [group])
    assert launch["InstanceMarketOptions"] == {"MarketType": "spot"} and "IamInstanceProfile" not in launch
    assert launch["BlockDeviceMappings"][0]["Ebs"]["Encrypted"]
    for change in (
        {"InstanceType": "p5.48xlarge"},
        {"ImageId": "ami-other"},
        {"SecurityGroupIds": ["sg-other"]},
        {"TagSpecifications": []},
        {"IamInstanceProfile": {"Name": "administrator"}},
    ):
        assert not permitted(policy, "RunInstances", launch | change, None), change
    for operation in ("TerminateInstances", "CreateTags"):
        assert not permitted(policy, operation, {"InstanceIds": ["i-other"]}, lambda _: "another cluster")

    assert len(account.instances()) > 1
    sdk.teardown_cluster(str(account.file))
    assert account.instances() == [] and account.ec2.describe_volumes()["Volumes"] == []
    # What docs/clusters.md lists as left, none of which is charged for.
    assert list(account.admitted()) == [group] and len(account.ec2.describe_key_pairs()["KeyPairs"]) == 1
    assert {one["RoleName"].lower() for one in account.iam.list_roles()["Roles"]} == {name, "awsserviceroleforspot"}


def test_a_running_head_survives_a_new_address_a_new_image_and_a_new_checkout(account, capsys):
    prepare(account.file)
    account.up()
    (head,) = account.instances()
    account.publish_image(1)
    account.edit(f"{ADDRESS}/32", "198.51.100.9")
    prepare(account.file)
    ((group, admitted),) = account.admitted().items()
    assert admitted == {"198.51.100.9/32 on port 22", f"{group} on every port"}

    prepared = account.file.read_text()
    account.file.write_text(SHIPPED.replace("YOUR.ADDRESS.HERE/32", "198.51.100.9"))
    prepare(account.file)
    assert account.file.read_text() == prepared and "# EDIT" in prepared
    account.up()
    assert [one["InstanceId"] for one in account.instances()] == [head["InstanceId"]]
    assert "Warning" not in capsys.readouterr().out


def test_a_group_that_ray_left_open_is_closed_and_its_head_is_warned_of(account, capsys):
    earlier = yaml.safe_load(account.file.read_text())
    for kind in earlier["available_node_types"].values():
        kind["node_config"] = {"InstanceType": "m7i.xlarge", "ImageId": account.image}
    earlier["available_node_types"]["head"]["node_config"]["IamInstanceProfile"] = {"Name": "wide"}
    account.iam.create_instance_profile(InstanceProfileName="wide")
    sound = account.file.read_text()
    account.file.write_text(yaml.safe_dump(earlier))
    account.up()
    (group,) = account.admitted()
    more = {"IpProtocol": "tcp", "FromPort": 8265, "ToPort": 8265, "Ipv6Ranges": [{"CidrIpv6": "::/0"}]}
    account.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[more])
    assert "0.0.0.0/0 on port 22" in account.admitted()[group]

    account.file.write_text(sound)
    prepare(account.file)
    assert account.admitted() == {group: {f"{ADDRESS}/32 on port 22", f"{group} on every port"}}
    assert "Fetch your runs first" in capsys.readouterr().out


def test_ray_up_without_preparing_starts_and_opens_nothing(account):
    with pytest.raises((AssertionError, click.ClickException)):
        account.up()
    assert account.instances() == [] and account.admitted() == {}


def test_own_subnets_and_an_own_role_are_used(account):
    network = account.ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    subnet = account.ec2.create_subnet(VpcId=network, CidrBlock="10.1.0.0/24")["Subnet"]["SubnetId"]
    account.edit("      InstanceType:", f"      SubnetIds: [{subnet}]\n      InstanceType:")
    account.edit(
        "{Name: &profile run-make-cluster-files-first}", f"{{Arn: 'arn:aws:iam::{ACCOUNT}:instance-profile/x'}}"
    )
    prepare(account.file)
    (group,) = account.ec2.describe_security_groups(GroupIds=list(account.admitted()))["SecurityGroups"]
    assert group["VpcId"] == network and account.iam.list_roles()["Roles"] == []


def test_an_image_of_another_region_and_a_refusal_by_aws_are_explained(account):
    account.edit("&image latest", "&image ami-0123456789abcdef0")
    with pytest.raises(BadInput, match="us-east-1 has no image"):
        prepare(account.file)
    account.edit("&image ami-0123456789abcdef0", "&image latest")
    boto3.client("ssm", region_name=REGION).delete_parameter(Name=images.LATEST)
    with pytest.raises(Failure, match=r"AWS was not prepared.*ParameterNotFound"):
        prepare_command(account.file)
