"""The image that the nodes boot. Ray replaces a head whose image has changed, so an image once chosen is kept."""

from typing import Any

from cluster.launcher import CLUSTER_TAG, Launcher
from trainables.base.errors import BadInput

# AWS keeps the id of its current Ubuntu image with NVIDIA's drivers here, in every region.
LATEST = "/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id"


def choose(session: Any, launcher: Launcher) -> str:
    """The id that the file gives, else the running head's, else the latest.

    The head could not resolve a name for its workers: that takes rights in Systems Manager.
    """
    given = launcher.head["ImageId"]
    if given.startswith("ami-"):
        found = session.client("ec2").describe_images(Filters=[{"Name": "image-id", "Values": [given]}])
        if not found["Images"]:
            raise BadInput(f"{launcher.region} has no image {given}. Write `&image latest` to take AWS's current one")
        return given
    if head := _running_head(session, launcher):
        return head["ImageId"]
    parameter = given.removeprefix("resolve:ssm:") if given.startswith("resolve:ssm:") else LATEST
    return session.client("ssm").get_parameter(Name=parameter)["Parameter"]["Value"]


def head_would_be_replaced(session: Any, launcher: Launcher) -> bool:
    """Whether a head is running with another image, group or role than the prepared file gives it."""
    head = _running_head(session, launcher)
    if head is None:
        return False
    profile = launcher.own_profile or launcher.head["IamInstanceProfile"]["Name"]
    return (
        head["ImageId"] != launcher.head["ImageId"]
        or [group["GroupId"] for group in head["SecurityGroups"]] != launcher.head["SecurityGroupIds"]
        or head.get("IamInstanceProfile", {}).get("Arn", "").split("/")[-1] != profile.split("/")[-1]
    )


def _running_head(session: Any, launcher: Launcher) -> dict[str, Any] | None:
    filters = [
        {"Name": f"tag:{CLUSTER_TAG}", "Values": [launcher.name]},
        {"Name": "tag:ray-node-type", "Values": ["head"]},
        {"Name": "instance-state-name", "Values": ["pending", "running"]},
    ]
    reservations = session.client("ec2").describe_instances(Filters=filters)["Reservations"]
    return reservations[0]["Instances"][0] if reservations else None
