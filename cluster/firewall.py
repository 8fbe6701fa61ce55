"""The cluster's security group. Left to itself, Ray opens SSH to every address, and never updates a group."""

import ipaddress
from dataclasses import dataclass
from typing import Any

from cluster.launcher import Launcher
from trainables.base.errors import BadInput

ANY_PROTOCOL = "-1"
SHORTEST_PREFIX = {4: 16, 6: 32}  # by IP version: a university's network, and no more
# Each list of sources in an EC2 permission, with the key that names a source in it.
SOURCE_KEYS = {
    "IpRanges": "CidrIp",
    "Ipv6Ranges": "CidrIpv6",
    "UserIdGroupPairs": "GroupId",
    "PrefixListIds": "PrefixListId",
}


@dataclass(frozen=True)
class Rule:
    """One source that may reach one range of ports."""

    protocol: str
    ports: tuple[int, int] | None  # None for every protocol and port
    source_list: str  # a key of SOURCE_KEYS
    source: str

    def permission(self) -> dict[str, Any]:
        """The rule as EC2 takes it."""
        ports = {"FromPort": self.ports[0], "ToPort": self.ports[1]} if self.ports else {}
        return {"IpProtocol": self.protocol, **ports, self.source_list: [{SOURCE_KEYS[self.source_list]: self.source}]}

    def __str__(self) -> str:
        if self.ports is None:
            return f"{self.source} on every port"
        first, last = self.ports
        return f"{self.source} on port {first}" if first == last else f"{self.source} on ports {first} to {last}"


def rules_in(permissions: list[dict[str, Any]]) -> set[Rule]:
    """EC2's permissions, taken apart into one rule for each source."""
    rules = set()
    for permission in permissions:
        protocol = str(permission["IpProtocol"])
        has_ports = protocol != ANY_PROTOCOL and "FromPort" in permission
        ports = (permission["FromPort"], permission["ToPort"]) if has_ports else None
        for source_list, key in SOURCE_KEYS.items():
            rules |= {Rule(protocol, ports, source_list, source[key]) for source in permission.get(source_list, [])}
    return rules


def user_rules(permissions: list[dict[str, Any]]) -> set[Rule]:
    """The launcher file's rules. Raises `BadInput` if there is none, or if one would let strangers in."""
    rules = set()
    for rule in rules_in(permissions):
        is_address = rule.source_list in ("IpRanges", "Ipv6Ranges")
        rules.add(_with_checked_address(rule) if is_address else rule)
    if not rules:
        raise BadInput("provider.security_group.IpPermissions names no address, so nobody could connect")
    return rules


def _with_checked_address(rule: Rule) -> Rule:
    try:
        network = ipaddress.ip_network(str(rule.source).strip(), strict=False)
    except ValueError:
        raise BadInput(f"'{rule.source}' is not an IP address. Write yours as in 203.0.113.7/32") from None
    if network.prefixlen < SHORTEST_PREFIX[network.version]:
        raise BadInput(
            f"{rule.source} would open the cluster to much of the internet. "
            f"Give your own address, or a network no wider than /{SHORTEST_PREFIX[network.version]}"
        )
    return Rule(rule.protocol, rule.ports, "IpRanges" if network.version == 4 else "Ipv6Ranges", str(network))


def private_group(session: Any, launcher: Launcher, rules: set[Rule]) -> str:
    """The id of a group that admits its own members and `rules`, and nobody else.

    Every existing group of this name in the region gets the same rules, so one that Ray left open is closed.
    """
    ec2 = session.client("ec2")
    named = [{"Name": "group-name", "Values": [launcher.group_name]}]
    groups = ec2.describe_security_groups(Filters=named)["SecurityGroups"]
    network = _network(ec2, launcher, groups)
    if not any(group["VpcId"] == network for group in groups):
        ec2.create_security_group(GroupName=launcher.group_name, VpcId=network, Description="fairsweep nodes")
        groups = ec2.describe_security_groups(Filters=named)["SecurityGroups"]
    for group in groups:
        wanted = rules | {Rule(ANY_PROTOCOL, None, "UserIdGroupPairs", group["GroupId"])}
        present = rules_in(group["IpPermissions"])
        if unwanted := [rule.permission() for rule in present - wanted]:
            ec2.revoke_security_group_ingress(GroupId=group["GroupId"], IpPermissions=unwanted)
        if missing := [rule.permission() for rule in wanted - present]:
            ec2.authorize_security_group_ingress(GroupId=group["GroupId"], IpPermissions=missing)
    return next(group["GroupId"] for group in groups if group["VpcId"] == network)


def _network(ec2: Any, launcher: Launcher, groups: list[dict[str, Any]]) -> str:
    """The VPC of the file's subnets, else the one that already has the group, else the region's default."""
    if subnets := [subnet for node in launcher.nodes.values() for subnet in node.get("SubnetIds", [])]:
        return ec2.describe_subnets(SubnetIds=subnets[:1])["Subnets"][0]["VpcId"]
    if groups:
        return min(group["VpcId"] for group in groups)
    if default := ec2.describe_vpcs(Filters=[{"Name": "is-default", "Values": ["true"]}])["Vpcs"]:
        return default[0]["VpcId"]
    raise BadInput(f"{launcher.region} has no default VPC. Give each node type `SubnetIds: [subnet-...]`")
