"""The saved form of the step that imputes missing values."""

from rpe._preprocess.filling.model import Filler, Imputer
from rpe._preprocess.step import Step
from rpe._scoring.fields import Fields, State, frozen, narrowest, require, without_none


def read_filler(fields: Fields, n_columns: int, n_classes: int) -> Step:
    columns, ignored = (
        fields.array(name, "i8", (None,), 0, n_columns - 1) if name in fields else None
        for name in ("columns", "ignored")
    )
    width = n_columns if columns is None else len(columns)
    loadings = fields.array("loadings", "f4", (width, None), -1e6, 1e6)
    require(loadings.shape[1] <= width, "'loadings' has more components than there are features")
    return Filler(
        imputer=Imputer(
            mean=fields.array("mean", "f8", (width,)),
            deviation=fields.array("deviation", "f8", (width,), 0),
            loadings=loadings,
            noise=fields.number("noise", 1e-12, 1),
            smoothness=fields.number("smoothness", 0, 1 - 1e-9),
            discounts=fields.raw("discounts", bool),
            columns=columns,
            ignored=ignored,
        ),
        reliance=fields.floats("reliance", (width,), 0, 1),
        usual_loss=fields.number("usual_loss", 0, 1),
        log_priors=fields.array("log_priors", "f8", (n_classes,), -1000, 0),
    )


def write_filler(filler: Filler) -> State:
    own = {
        "reliance": frozen(narrowest(filler.reliance)),
        "usual_loss": filler.usual_loss,
        "log_priors": filler.log_priors,
    }
    return without_none(filler.imputer.__getstate__()) | own
