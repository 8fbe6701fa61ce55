"""`python -m cluster.prepare FILE`: makes what a launcher file needs in AWS, and writes its ids into the file."""

import re
from pathlib import Path
from typing import Annotated

import boto3
import typer
import yaml
from botocore.exceptions import BotoCoreError, ClientError

from cluster import firewall, images, role
from cluster.launcher import Launcher
from platform import cli
from platform.console import out
from trainables.base.errors import BadInput, Failure

UNEDITED_ADDRESS = "YOUR.ADDRESS.HERE"


def prepare(path: Path) -> None:
    """Make the security group and the head's role, and choose the image. Running it again brings them up to date.

    A file for another provider, or one that has no address in it yet, needs no AWS account: nothing is contacted.
    """
    text = path.read_text("utf-8-sig")
    launcher = Launcher(yaml.safe_load(text))
    if launcher.provider["type"] != "aws":
        return
    if UNEDITED_ADDRESS in str(launcher.ingress):
        out.print(f"Nothing was made in AWS. To use AWS, put your address in {path} and run this again.")
        return
    rules = firewall.user_rules(launcher.ingress)
    _check_anchors(path, text)

    session = boto3.Session(region_name=launcher.region)
    group = firewall.private_group(session, launcher, rules)
    out.print(f"Security group {group} admits the nodes, and {', '.join(sorted(map(str, rules)))}.")
    image = images.choose(session, launcher)
    out.print(f"Image: {image}")
    text = _filled(text, group=group, image=image)
    if launcher.own_profile is None:
        profile = role.head_profile(session, Launcher(yaml.safe_load(text)), group)
        out.print(f"Role {profile} lets the head start and end this cluster's workers.")
        text = _filled(text, profile=profile)
    path.write_text(text, "utf-8")

    if images.head_would_be_replaced(session, Launcher(yaml.safe_load(text))):
        out.print(
            "Warning: the running head has another image, group or role. `ray up` will offer to replace it, "
            "which deletes its disk. Fetch your runs first, with `ray rsync-down`."
        )
    out.print(f"Next: ray up {path}")


def _filled(text: str, **values: str) -> str:
    """Replace the word after each of these YAML anchors. The rest of the file, with its comments, stays as it is."""
    for anchor, value in values.items():
        text = re.sub(rf"&{anchor} +[^\s,\]}}]+", f"&{anchor} {value}", text)
    return text


def _check_anchors(path: Path, text: str) -> None:
    """Refuse a file in which some node would not get the prepared group, for Ray would make it an open one."""
    marked = Launcher(yaml.safe_load(_filled(text, group="marked", image="marked", profile="marked")))
    for name, node in marked.nodes.items():
        if node.get("SecurityGroupIds") != ["marked"]:
            raise BadInput(f"{path}: node type '{name}' needs `SecurityGroupIds: [*group]`, as in the shipped file")
        if not re.fullmatch(r"marked|ami-\w+", node.get("ImageId", "")):
            raise BadInput(f"{path}: node type '{name}' needs `ImageId: *image`, or an id that starts with ami-")
    if marked.head.get("ImageId") != "marked":
        raise BadInput(f"{path}: the head needs `ImageId: &image latest`, or `&image` and an image's id")
    if marked.own_profile is None and marked.head.get("IamInstanceProfile") != {"Name": "marked"}:
        raise BadInput(f"{path}: the head needs `IamInstanceProfile: {{Name: &profile unprepared}}`, or an Arn")


def prepare_command(file: Annotated[Path, typer.Argument(help="A launcher file.")] = Path("cluster.yaml")) -> None:
    """Prepare an AWS account for `ray up`: a private security group, an image, and a role for the head.

    Example: `python -m cluster.prepare cluster.yaml`
    """
    try:
        prepare(file)
    except yaml.YAMLError as error:
        raise BadInput(f"{file} is not valid YAML: {error}") from None
    except (BotoCoreError, ClientError) as error:
        raise Failure(
            f"AWS was not prepared: {error}\nFor a lab's machines, run: make cluster-files CLUSTER=cluster-ssh.yaml"
        ) from None


if __name__ == "__main__":
    cli.main(prepare_command)
