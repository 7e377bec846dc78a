"""The JSON Schema of a manifest."""

import json

from programs import ROOT

SCHEMA = json.loads((ROOT / "formats/manifest.schema.json").read_text())
