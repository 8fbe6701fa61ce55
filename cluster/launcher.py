"""Names for the parts of a launcher file that preparing AWS reads."""

from dataclasses import dataclass
from typing import Any

NodeConfig = dict[str, Any]  # the arguments of EC2's RunInstances
CLUSTER_TAG = "ray-cluster-name"  # Ray puts it on every instance


@dataclass(frozen=True)
class Launcher:
    """The contents of a file such as `cluster.yaml`."""

    config: dict[str, Any]

    @property
    def name(self) -> str:
        """The cluster's name, which also names its security group and role."""
        return self.config["cluster_name"]

    @property
    def provider(self) -> dict[str, Any]:
        """The `provider` block."""
        return self.config["provider"]

    @property
    def region(self) -> str:
        """The AWS region."""
        return self.provider["region"]

    @property
    def group_name(self) -> str:
        """The security group's name."""
        return self.provider.get("security_group", {}).get("GroupName", self.name)

    @property
    def ingress(self) -> list[dict[str, Any]]:
        """Who may connect from outside, in the form of EC2's `IpPermissions`."""
        return self.provider.get("security_group", {}).get("IpPermissions") or []

    @property
    def nodes(self) -> dict[str, NodeConfig]:
        """How each type of node is launched."""
        return {name: kind["node_config"] for name, kind in self.config["available_node_types"].items()}

    @property
    def head(self) -> NodeConfig:
        """How the head is launched."""
        return self.nodes[self.config["head_node_type"]]

    @property
    def workers(self) -> list[NodeConfig]:
        """How each type of worker is launched."""
        return [node for name, node in self.nodes.items() if name != self.config["head_node_type"]]

    @property
    def own_profile(self) -> str | None:
        """The instance profile that the user gave the head by its ARN, in place of the prepared one."""
        return self.head.get("IamInstanceProfile", {}).get("Arn")
