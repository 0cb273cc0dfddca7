"""Deploys examples/fleet. Set `subscription` and `storageAccount` with `pulumi config set`."""

from pathlib import Path

import pulumi

from dscc import Deployment

config = pulumi.Config()

machines = Deployment(
    "machines",
    path=Path(__file__).parent / "../examples/fleet",
    parameters={
        "subscription": config.require("subscription"),
        # The id of a storage account made by this program would do as well.
        "storage_account": pulumi.Output.from_input(config.require("storageAccount")),
        "locations": ["uksouth", "ukwest"],
        "web_tags": {"role": "web"},
    },
)

pulumi.export("assignment_ids", machines.assignment_ids)
