"""A Pulumi component that deploys a dscc project. Copy this file into your own program."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pulumi
from pulumi_command import local


class Deployment(pulumi.ComponentResource):
    """Runs `dscc deploy` when a package or a policy changes, and `dscc destroy` on delete.

    `parameters` holds values for the project's `param` declarations. They may be outputs of other
    resources, lists and objects keep their types, and they win over `parameter_files`.
    """

    fingerprint: pulumi.Output[str]
    """Changes when, and only when, there is something new to deploy."""

    assignment_ids: pulumi.Output[dict[str, str]]
    """The id of each policy assignment, by the name of its `assignment` block."""

    def __init__(
        self,
        name: str,
        *,
        path: str | os.PathLike[str],
        parameters: Mapping[str, pulumi.Input[Any]] | None = None,
        parameter_files: Sequence[str | os.PathLike[str]] = (),
        dscc: str = "dscc",
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("dscc:index:Deployment", name, None, opts)

        request = {
            "path": _portable(path),
            "parameters": pulumi.Output.json_dumps(dict(parameters or {}), sort_keys=True),
            "parameter_files": json.dumps([_portable(file) for file in parameter_files]),
        }
        # Builds in memory, with no network and no credentials.
        built = local.run_output(
            interpreter=[dscc],
            command="external",
            stdin=pulumi.Output.json_dumps(request),
            logging=local.Logging.STDERR,
            opts=pulumi.InvokeOptions(parent=self),
        ).apply(lambda run: json.loads(run.stdout))
        fingerprint = built["fingerprint"]
        owner = built.apply(
            lambda it: {"project": it["project"], "scope": it["scope"].lower(), "cloud": it["cloud"]}
        )

        # Cleaning up is a resource of its own, so that rerunning the deployment destroys nothing.
        # It is replaced, which removes the old deployment, only when the project changes its name or scope.
        cleanup = local.Command(
            f"{name}-cleanup",
            interpreter=[dscc, "external"],
            delete="destroy",
            environment={"DSCC_REQUEST": pulumi.Output.json_dumps(owner)},
            opts=pulumi.ResourceOptions(parent=self, replace_on_changes=["environment"]),
        )
        deploy = local.Command(
            f"{name}-deploy",
            interpreter=[dscc, "external"],
            create="deploy",
            update="deploy",
            environment={"DSCC_REQUEST": pulumi.Output.json_dumps({**request, "fingerprint": fingerprint})},
            opts=pulumi.ResourceOptions(parent=self, depends_on=[cleanup]),
        )

        deployed = pulumi.Output.all(built, deploy.id).apply(lambda both: both[0])
        self.fingerprint = deployed["fingerprint"]
        self.assignment_ids = deployed["assignment_ids"].apply(json.loads)
        self.register_outputs({"fingerprint": self.fingerprint, "assignment_ids": self.assignment_ids})


def _portable(path: str | os.PathLike[str]) -> str:
    """Spells a path the same in every checkout, since it is stored in the stack's state."""
    return Path(os.path.relpath(path)).as_posix()
