name: machines
description: Deploys examples/fleet with dscc
runtime:
  name: python
  options:
    virtualenv: venv
