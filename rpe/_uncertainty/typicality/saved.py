"""The saved form of typicality."""

from rpe._core.typicality.summaries import PER_CHANNEL
from rpe._scoring.fields import BIG, Fields, State, require, without_none
from rpe._scoring.scorer import Scorer
from rpe._uncertainty.ranks import read_ranks, write_ranks
from rpe._uncertainty.typicality.model import Norms, Typicality
from rpe._uncertainty.typicality.profile import N_MEASURES, Channels, Profile, Subspace


def _read_subspace(fields: Fields, n_compared: int) -> Subspace:
    axes = fields.array("axes", "f4", (None, n_compared), -2, 2)
    require(len(axes) <= n_compared, "there are more 'axes' than columns")
    coefficients = fields.array("coefficients", "f4", (None, n_compared))
    return Subspace(
        centre=fields.array("centre", "f8", (n_compared,), -BIG, BIG),
        scale=fields.array("scale", "f8", (n_compared,), 0),
        axes=axes,
        variances=fields.array("variances", "f8", (len(axes),), 0, BIG),
        noise=fields.number("noise", 1e-12, BIG),
        coefficients=coefficients,
        priors=fields.array("priors", "f8", (len(coefficients),), 0, 1),
    )


def _read_channels(fields: Fields, n_compared: int) -> Channels:
    units = fields.array("units", "f8", (None,), 1 / BIG, BIG)
    means = fields.array("means", "f8", (None, len(units), PER_CHANNEL), -1e4, 1e4)
    return Channels(
        length=fields.integer("length", 1, n_compared // len(units)),
        units=units,
        means=means,
        variances=fields.array("variances", "f8", means.shape, 1e-12, BIG),
        gap_variances=fields.array("gap_variances", "f8", means.shape[1:], 0, BIG),
    )


def _read_profile(fields: Fields, n_columns: int) -> Profile:
    watched = fields.array("watched", "i8", (None,), 0, n_columns - 1) if "watched" in fields else None
    n_watched = n_columns if watched is None else len(watched)
    compared = fields.array("compared", "i8", (None,), 0, n_watched - 1)
    return Profile(
        watched=watched,
        centre=fields.array("centre", "f8", (n_watched,)),
        scale=fields.array("scale", "f8", (n_watched,), 0),
        log_size=fields.number("log_size", -800, 800),
        compared=compared,
        unit=fields.number("unit", 5e-324, 2.0**1000),
        z_scores=_read_subspace(fields.child("z_scores"), len(compared)),
        shape=_read_subspace(fields.child("shape"), len(compared)),
        channels=_read_channels(fields.child("channels"), len(compared)),
    )


def read_typicality(fields: Fields, scorer: Scorer) -> Typicality:
    """It is given the scorer's columns, before they are filled."""
    norms = Norms(
        usual=fields.array("usual", "f8", (N_MEASURES + 1,), -BIG, BIG),
        deviation=fields.array("deviation", "f8", (N_MEASURES + 1,), 1e-3, BIG),
    )
    return Typicality(_read_profile(fields.child("profile"), scorer.n_features), norms, read_ranks(fields))


def write_profile(profile: Profile) -> State:
    state = profile.__getstate__()
    for name in ("z_scores", "shape", "channels"):
        state[name] = state[name].__getstate__()
    return without_none(state)


def write_typicality(typicality: Typicality) -> State:
    norms = {"usual": typicality.norms.usual, "deviation": typicality.norms.deviation}
    return {"kind": "profile", "profile": write_profile(typicality.profile), **norms, **write_ranks(typicality.ranks)}
