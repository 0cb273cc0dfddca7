"""Runs the Pulumi program in the current folder under the SDK's mocks, and prints the steps that it ran.

Mocks run no command by themselves, so these do what the engine and the command provider would: they keep
each resource's inputs in a file, and run `create`, `update` or `delete` when those appear, change or go.

Usage: pulumi_mocks.py up|destroy STATE_FILE CONFIG_AS_JSON
"""

import asyncio
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Any

import pulumi

Inputs = dict[str, Any]


def execute(inputs: Inputs, command: str) -> str:
    return subprocess.run(
        [*inputs["interpreter"], command],
        input=inputs.get("stdin", ""),
        env={**os.environ, **inputs.get("environment", {})},
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    ).stdout


class Engine(pulumi.runtime.Mocks):
    def __init__(self, state: dict[str, Inputs]) -> None:
        self.state = state
        self.steps: list[str] = []

    def step(self, name: str, inputs: Inputs, verb: str) -> None:
        if verb in inputs:
            execute(inputs, inputs[verb])
            self.steps.append(f"{verb} {name}")

    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str | None, Inputs]:
        if args.typ == "command:local:Command":
            if args.name not in self.state:
                self.step(args.name, args.inputs, "create")
            elif self.state[args.name] != args.inputs:
                self.step(args.name, args.inputs, "update")
            self.state[args.name] = args.inputs
        return args.name, args.inputs

    def call(self, args: pulumi.runtime.MockCallArgs) -> tuple[Inputs, list[tuple[str, str]] | None]:
        assert args.token == "command:local:run", args.token
        return {"stdout": execute(args.args, args.args["command"])}, []


def main() -> None:
    action, state_file, config = sys.argv[1], Path(sys.argv[2]), json.loads(sys.argv[3])
    engine = Engine(json.loads(state_file.read_text()) if state_file.exists() else {})
    outputs: dict[str, str] = {}
    if action == "destroy":
        while engine.state:
            engine.step(*engine.state.popitem(), "delete")
    else:
        asyncio.set_event_loop(asyncio.new_event_loop())
        pulumi.runtime.set_mocks(engine, project="machines", preview=False)
        pulumi.runtime.set_all_config({f"machines:{key}": value for key, value in config.items()})
        sys.path.insert(0, os.getcwd())

        def program() -> pulumi.Output[None]:
            ids: pulumi.Output[dict[str, str]] = runpy.run_path("__main__.py")["machines"].assignment_ids
            return ids.apply(outputs.update)

        pulumi.runtime.test(program)()
    state_file.write_text(json.dumps(engine.state))
    print(json.dumps({"steps": engine.steps, "assignment_ids": outputs}))


if __name__ == "__main__":
    main()
