"""The saved form of the step that imputes missing values."""

from rpe._format.fields import Fields, State, require
from rpe._models.stage.filler import Filler, Imputer
from rpe._models.stage.step import Step


def read_filler(fields: Fields, n_columns: int, n_classes: int) -> Step:
    loadings = fields.array("loadings", "f4", (n_columns, None), -1e6, 1e6)
    require(loadings.shape[1] <= n_columns, "'loadings' has more components than there are features")
    return Filler(
        imputer=Imputer(
            mean=fields.array("mean", "f8", (n_columns,)),
            deviation=fields.array("deviation", "f8", (n_columns,), 0),
            loadings=loadings,
            noise=fields.number("noise", 1e-12, 1),
        ),
        reliance=fields.array("reliance", "f8", (n_columns,), 0, 1),
        usual_loss=fields.number("usual_loss", 0, 1),
        log_priors=fields.array("log_priors", "f8", (n_classes,), -1000, 0),
    )


def write_filler(filler: Filler) -> State:
    imputer = filler.imputer
    state = {"mean": imputer.mean, "deviation": imputer.deviation, "loadings": imputer.loadings, "noise": imputer.noise}
    return state | {"reliance": filler.reliance, "usual_loss": filler.usual_loss, "log_priors": filler.log_priors}
