"""The sum of a mixture's parts."""

from . import parts, views


def scorer(mixture):
    by_view = [
        (view, [parts.PARTS[part["kind"]](part, view, mixture) for part in view["parts"]]) for view in mixture["views"]
    ]

    def logits(x):
        v, total = x[mixture.get("columns", slice(None))] * mixture["unit"], mixture["intercept"]
        for view, scorers in by_view:
            seen = x if view["name"] == "all" else views.transform(view, v)
            total = total + sum(scores(seen) for scores in scorers)
        return mixture["sharpness"] * total

    return logits
