"""The slow twin of the convolution kernel."""

import numpy as np


def shares_above(view, rows):
    features = np.empty((len(rows), *view.thresholds.shape))
    for i, row in enumerate(rows):
        for panel, dilation in enumerate(view.dilations):
            signal = np.diff(row) if view.differenced[panel] else row
            signal = np.pad((signal - signal.mean()) * view.gain, 4 * dilation * view.padded[panel])
            for lane in range(16):
                spread_out = np.zeros(8 * dilation + 1)
                spread_out[::dilation] = view.taps[panel, :, lane]
                responses = np.correlate(signal, spread_out, "valid")
                features[i, panel, :, lane] = (responses > view.thresholds[panel, :, lane, None]).mean(axis=1)
    return features.reshape(len(rows), -1)
