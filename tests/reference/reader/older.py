"""Lays out the header of an earlier version as the current one."""


def _view_of_version_1(mixture, part):
    kind = {"kernels": "kernels with rows", "ensemble": "ensemble"}[part["rule"]["kind"]]
    bounds = {name: mixture[name] for name in ("lower", "upper") if part["view"] == "clipped"}
    return {"name": part["view"], **bounds, "parts": [part["rule"] | {"kind": kind, "weight": part["weight"]}]}


def upgrade(version, header):
    assert version in (1, 2, 3)
    if version == 1 and (rule := header["rule"])["kind"] == "mixture":
        rule["views"] = [_view_of_version_1(rule, part) for part in rule.pop("parts")]
    if version <= 2:
        header["steps"] = [{"kind": "fill", **header.pop("filler")}] if "filler" in header else []
    return header
