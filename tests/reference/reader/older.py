"""Lays out the header of an earlier version as the current one."""

import numpy as np


def _view_of_version_1(mixture, part):
    kind = {"kernels": "kernels with rows", "ensemble": "ensemble"}[part["rule"]["kind"]]
    bounds = {name: mixture[name] for name in ("lower", "upper") if part["view"] == "clipped"}
    return {"name": part["view"], **bounds, "parts": [part["rule"] | {"kind": kind, "weight": part["weight"]}]}


def upgrade(version, header):
    assert version in (1, 2, 3, 4)
    if version == 1 and (rule := header["rule"])["kind"] == "mixture":
        rule["views"] = [_view_of_version_1(rule, part) for part in rule.pop("parts")]
    if version <= 2:
        header["steps"] = [{"kind": "fill", **header.pop("filler")}] if "filler" in header else []
    if version <= 3:
        for step in (step for step in header["steps"] if step["kind"] == "fill"):
            ignored = ((step["mean"] == 0) & (step["deviation"] == 0)).nonzero()[0]
            step |= {"ignored": ignored, "smoothness": 0.0, "discounts": True}
        header.get("sets", {})["widens"] = False
        if channels := header.get("typicality", {}).get("profile", {}).get("channels"):
            for name, value in {"means": 0, "variances": 1e100, "gap_variances": 0}.items():
                channels[name] = np.insert(channels[name], 0, value, axis=-1)
    return header
