from numpy import ndarray

PER_CHANNEL: int

def summarise_channels(rows: ndarray, units: ndarray, length: int) -> ndarray: ...
def nearest_class(
    summaries: ndarray, means: ndarray, variances: ndarray, gap_variances: ndarray, gap_odds: ndarray, out: ndarray
) -> None: ...
