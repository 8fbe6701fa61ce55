"""The head's rights: to start, tag and end its own workers. Ray's default role may do anything in EC2 and S3."""

import json
import time
from contextlib import suppress
from typing import Any

from cluster.launcher import CLUSTER_TAG, Launcher

SPREAD_SECONDS = 15  # until EC2 knows of a new instance profile


def head_profile(session: Any, launcher: Launcher, group: str) -> str:
    """Make or update the head's role, and return the name of its instance profile."""
    iam, name = session.client("iam"), f"{launcher.name}-head-{launcher.region}"
    trust = _policy({"Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"})
    with suppress(iam.exceptions.EntityAlreadyExistsException):
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
    with suppress(iam.exceptions.EntityAlreadyExistsException):
        iam.create_instance_profile(InstanceProfileName=name)
    profile = iam.get_instance_profile(InstanceProfileName=name)["InstanceProfile"]
    iam.put_role_policy(RoleName=name, PolicyName="workers", PolicyDocument=_rights(launcher, group, profile["Arn"]))
    if any("InstanceMarketOptions" in node for node in launcher.workers):
        # An account's first spot request needs this role of AWS's own, which the head has no right to make.
        with suppress(iam.exceptions.InvalidInputException, iam.exceptions.EntityAlreadyExistsException):  # it exists
            iam.create_service_linked_role(AWSServiceName="spot.amazonaws.com")
    if not profile["Roles"]:
        iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
        time.sleep(SPREAD_SECONDS)
    return name


def _rights(launcher: Launcher, group: str, profile_arn: str) -> str:
    _, partition, _, _, account, _ = profile_arn.split(":")
    in_region = f"arn:{partition}:ec2:{launcher.region}"
    instances = f"{in_region}:{account}:instance/*"
    launch_parts = ["subnet/*", "network-interface/*", "volume/*", "key-pair/*", "spot-instances-request/*"]
    own_instance_actions = ["ec2:CreateTags", "ec2:TerminateInstances"]
    if launcher.provider.get("cache_stopped_nodes", True):
        own_instance_actions += ["ec2:StartInstances", "ec2:StopInstances"]
    return _policy(
        {
            "Action": ["ec2:DescribeInstances"],  # AWS cannot narrow this one to some instances
            "Resource": ["*"],
            "Condition": {"StringEquals": {"aws:RequestedRegion": [launcher.region]}},
        },
        {
            "Action": ["ec2:RunInstances"],
            "Resource": [instances],
            "Condition": {
                "StringEquals": {
                    f"aws:RequestTag/{CLUSTER_TAG}": [launcher.name],
                    "ec2:InstanceType": sorted({node["InstanceType"] for node in launcher.nodes.values()}),
                }
            },
        },
        {
            "Action": ["ec2:RunInstances"],
            "Resource": [
                *sorted({f"{in_region}::image/{node['ImageId']}" for node in launcher.nodes.values()}),
                f"{in_region}:{account}:security-group/{group}",
                *(f"{in_region}:*:{part}" for part in launch_parts),  # another account may share its subnet
            ],
        },
        {
            "Action": ["ec2:CreateTags"],
            "Resource": [f"{in_region}:{account}:*/*"],
            "Condition": {"StringEquals": {"ec2:CreateAction": ["RunInstances"]}},
        },
        {
            "Action": own_instance_actions,
            "Resource": [instances],
            "Condition": {"StringEquals": {f"ec2:ResourceTag/{CLUSTER_TAG}": [launcher.name]}},
        },
    )


def _policy(*statements: dict[str, Any]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow"} | one for one in statements]})
