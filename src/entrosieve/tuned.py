"""The constants that were tuned on simulated data. ``python -m benchmarks.tuning SECTION`` tunes a section again."""

# invert: the smooth family. Lengths are shares of the grid.
COARSEST_SCALE = 0.25
SCALE_RATIO = 1.7
SINE_MARGIN = 0.12  # on each side, over which the sines fall to zero
FIRST_SCALE = 3.0  # the first length tried, over the width of the peaks
BETWEEN_SCALES = 2.0  # the temperature of the evidence among the lengths

# invert: the peaks. Their priors are normal in log area about an equal share, in position, and in log width.
AREA_SPREAD = 0.7
POSITION_SPREAD = 0.3
PEAK_WIDTH = 0.05
PEAK_WIDTH_SPREAD = 0.65
LINE_WIDTH = 0.004
LINE_WIDTH_SPREAD = 0.7
PEAK_COST = 0.5  # in log evidence, for each peak after the first
LINES_COST = 3.3  # for making the peaks sharp lines
LINE_COST = 2.0  # and for each line after the first
NARROW = 1.2  # lines are tried where the peaks are this much narrower than their prior

# invert: the average. No family holds the truth, so a lead in evidence is divided by the leader's temperature.
PEAKS_TEMPERATURE = 14.0
SMOOTH_TEMPERATURE = 3.5
SMOOTH_HEAD_START = 5.0  # since those models pay for every empty stretch of the grid
MISFIT_SLACK = 8.0  # the chi-square by which a model may fall short of the best and keep its weight
VISIBLE = 5.0  # the signal-to-noise at which a spike of the survey counts half
MODEL_ERROR_POWER = 0.35  # of the excess misfit, by which the noise is raised where no distribution fits
BASELINE_GAIN = 11.0  # the fall in chi-square that an offset must buy

# bands: the draws.
WIDENING = 1.25  # allows for true shapes that no family has
SMOOTH_DRAWS = 0.3  # the least share of the draws for the smooth family, where it has any weight
RIPPLE = 0.48  # of the peaks' height
RIPPLE_LENGTH = 0.8  # of their width

# moderated: the test of small studies.
OUTLIER_RATE = 0.1  # the false discovery rate at which values are dropped
SHARE_PRIOR = 20.0  # the discoveries that the shift is credited with before any are counted
SIDE_SHARE = 0.05  # of those, for spread and for ranks

# peaks: their probability.
VALLEY = 0.9  # a valley counts if it falls to this share of the lower peak
EVEN_ODDS = 7.0  # the chi-square at which a peak's mass is as likely noise as real

# select: the path.
POINT_COST = 10.0  # the fall in chi-square that a measurement must buy
STALLED = 0.01  # a gain below this share of what could be gained sends the search back to the uniform state
SLOW = 0.7  # a step that leaves this share of it is tried again from there

# density: the average over bases and degrees.
PARAMETER_COST = 0.48  # in log likelihood, times the log of the sample's size
DENSITY_TEMPERATURE = 3.0
TILT_SPREAD = 0.35  # of the first multiplier's prior; the j-th has this over the root of j
DEGREE_COST = 0.1  # in log evidence, for each rung of the ladder

# classifier: the prior of its weights.
SPARSE_SHARE = 0.5  # that follows single terms' Bayes factors
HIGHER_SCORES = 0.7  # the weight of the evidence from scores after the first
