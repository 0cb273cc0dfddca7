# shellcheck shell=bash
# check-jsonschema carries Microsoft's schema of Azure Pipelines, and a YAML parser.
from_pypi pipelines check-jsonschema
link "$DSCC_TOOLS/pipelines/bin/check-jsonschema"
cat >"$DSCC_TOOLS/bin/yaml-to-json" <<SCRIPT
#!$DSCC_TOOLS/pipelines/bin/python
import json, sys, ruamel.yaml
json.dump(ruamel.yaml.YAML(typ="safe").load(open(sys.argv[1])), sys.stdout)
SCRIPT
chmod +x "$DSCC_TOOLS/bin/yaml-to-json"
