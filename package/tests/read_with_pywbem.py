"""Prints an unpacked package's instances as JSON, as pywbem reads them with the types of its classes."""

import json
import re
import sys
from pathlib import Path

import pywbem

MOF_TYPES = {"string": "string", "long": "sint64", "double": "real64", "bool": "boolean"}
STANDARD = """
class DsccResource_ { string ResourceID; string ModuleName; string ModuleVersion;
    string ConfigurationName; string DependsOn[]; };
class OMI_ConfigurationDocument { string Version; string MinimumCompatibleVersion;
    string CompatibleVersionAdditionalProperties[]; string Name; };
Qualifier Key : boolean = false, Scope(property), Flavor(DisableOverride, ToSubclass);
"""


def schema(module):
    """Declares each PowerShell class in MOF."""
    for name, parent, body in re.findall(r"^class (\w+)(?: : (\w+))? \{(.*?)^\}", module, re.S | re.M):
        yield f"class {name} : {parent or 'DsccResource_'} {{"
        pattern = r"\[DscProperty\((Key)?\)\] \[(?:Nullable\[)?(\w+)(\[\])?\]+ \$(\w+)"
        for key, kind, array, member in re.findall(pattern, body):
            yield f"{'[Key]' if key else ''} {MOF_TYPES[kind]} {member}{array};"
        yield "};"


def main():
    folder = Path(sys.argv[1])
    module = (folder / "Modules/DsccResources/DsccResources.psm1").read_text(encoding="utf-8")
    document = next(folder.glob("*.mof")).read_bytes().decode("utf-8")
    repository = pywbem.MOFWBEMConnection()
    source = "\n".join([STANDARD, *schema(module), document])
    pywbem.MOFCompiler(repository).compile_string(source, "root")
    instances = repository.instances["root"]
    json.dump({it["ResourceID"]: dict(it.items()) for it in instances if "ResourceID" in it}, sys.stdout)


main()
