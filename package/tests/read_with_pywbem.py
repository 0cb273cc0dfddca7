"""Prints the instances of a document as JSON, as pywbem reads them against a schema."""

import json
import sys
from pathlib import Path

import pywbem

PRELUDE = """
Qualifier ClassVersion : string, Scope(class);
Qualifier FriendlyName : string, Scope(class);
Qualifier EmbeddedInstance : string, Scope(property);
Qualifier Key : boolean = false, Scope(property);
Qualifier Read : boolean = true, Scope(property);
Qualifier Write : boolean = false, Scope(property);
class OMI_BaseResource { string ResourceID; string ModuleName; string ModuleVersion;
    string ConfigurationName; string DependsOn[]; };
class OMI_ConfigurationDocument { string Version; string MinimumCompatibleVersion;
    string CompatibleVersionAdditionalProperties[]; string Name; };
"""


def as_text(value: pywbem.CIMDateTime) -> str:
    """Spells a moment in ISO 8601, and an interval as Python does."""
    return str(value.timedelta if value.is_interval else value.datetime.isoformat())


schema, document = (Path(path).read_bytes().decode("utf-8") for path in sys.argv[1:])
repository = pywbem.MOFWBEMConnection()
pywbem.MOFCompiler(repository).compile_string(PRELUDE + schema + document, "root")
instances = repository.instances["root"]
by_id = {it["ResourceID"]: dict(it.items()) for it in instances if "ResourceID" in it}
json.dump(by_id, sys.stdout, default=as_text)
