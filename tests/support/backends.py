"""Transports and a transformer as a user would write them, and checks of receipts."""

import json
from collections import defaultdict

import attrs
from jsonschema import Draft202012Validator
from openlineage.client.event_v2 import InputDataset
from openlineage.client.serde import Serde
from openlineage.client.transport import Config, Transport
from openlineage.client.transport.transform import EventTransformer

from tests.support.home import ROOT

RECEIPT = "olAuthoring_receipt"
RECEIPT_SCHEMA = Draft202012Validator(json.loads((ROOT / "docs/receipt.schema.json").read_text()))
#: The text of the events that each box has got.
BOXES = defaultdict(list)


@attrs.define
class BoxConfig(Config):
    box: str

    @classmethod
    def from_dict(cls, params):
        return cls(params["box"])


class Box(Transport):
    """One whose name starts with `down` refuses every event."""

    config_class = BoxConfig
    kind = "box"

    def __init__(self, config):
        self.box = config.box

    def emit(self, event):
        if self.box.startswith("down"):
            raise ConnectionError
        BOXES[self.box].append(Serde.to_json(event))


class Adds(EventTransformer):
    def transform(self, event):
        envelope = {"_producer": "urn:acme", "_schemaURL": "urn:acme"}
        event.run.facets["acme"] = {**envelope, "note": "mk_added_x, ask zoe@example.org"}
        event.inputs = [*(event.inputs or ()), InputDataset("s3://lake", "added")]
        return event


class Strips(EventTransformer):
    def transform(self, event):
        event.run.facets = {}
        return event


def box(name_of_box, **settings):
    return {"type": f"{__name__}.Box", "box": name_of_box, **settings}


def composite(transports, **settings):
    return {"type": "composite", "transports": transports, **settings}


def transformed(transport, by="Adds", **settings):
    return {"type": "transform", "transformer_class": f"{__name__}.{by}", "transport": transport, **settings}


def receipt_of(event):
    receipt = event["run"]["facets"][RECEIPT]
    RECEIPT_SCHEMA.validate(receipt)
    return receipt
