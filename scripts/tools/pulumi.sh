# shellcheck shell=bash
# The SDK only: its mocks stand in for the Pulumi engine.
from_pypi pulumi pulumi pulumi-command mypy ruff
