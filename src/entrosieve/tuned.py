"""The constants that were tuned on simulated data. ``python -m benchmarks.tuning SECTION`` tunes a section again."""

# invert: the smooth family. Lengths are shares of the grid.
COARSEST_SCALE = 0.25
SCALE_RATIO = 1.7
SINE_MARGIN = 0.12  # on each side, over which the sines fall to zero
FIRST_SCALE = 3.0  # the first length tried, over the width of the peaks

# invert: the peaks. Their priors are normal in log area about an equal share, in position, and in log width.
AREA_SPREAD = 0.7
POSITION_SPREAD = 0.3
PEAK_WIDTH = 0.06
PEAK_WIDTH_SPREAD = 0.55
TAILS = 0.7  # the log width is a hyperbolic sine of a normal, which leaves room for lines and humps
PEAK_COST = 1.5  # in log evidence, for each peak after the first

# invert: the average. No family holds the truth, so a lead in evidence is divided by a temperature.
TEMPERATURE = 2.6
SMOOTH_HEAD_START = 1.6  # since those models pay for every empty stretch of the grid
ENTROPIC_HEAD_START = -6.0
STEPS_HEAD_START = 4.0
LINES_HEAD_START = -3.15
LONE_COST = 0.6  # for a line or an edge that is on one bin, and the gain of one between two, as most are
VISIBLE = 5.0  # the signal-to-noise at which a spike of the survey counts half
MODEL_ERROR_POWER = 0.35  # of the excess misfit, by which the noise is raised where no distribution fits
BASELINE_GAIN = 11.0  # the fall in chi-square that an offset must buy in the survey
BASELINE_COST = 2.0  # in log evidence
NEGATIVE_COST = 7.0  # for one below zero, which spares a smooth model its empty stretches

# bands: the draws.
WIDENING = 1.05  # allows for true shapes that no family has
DOUBT = 5.5  # the lag in log evidence at which a family's share of the draws falls by e
RIPPLE = 0.48  # of the peaks' height
RIPPLE_LENGTH = 0.8  # of their width

# lifetimes: prices of the optional terms, in log evidence.
LIFETIME_LINES = 6.0  # a further head start for lines, since a dye has one lifetime or a few
BACKGROUND_PRICE = -1.5  # most histograms have some
STAND_IN_PRICE = (
    10.0  # of a trace of slow light that does the work of a background; half, of fast light for scatter
)
SCATTER_PRICE = 1.5
SHIFT_PRICE = 1.5
PERIOD_PRICE = 1.5
ACCOUNT_TEMPERATURE = (
    1.5  # by which the lag of an account with other terms is divided, for its share of the draws
)

# voxels: the prior of spin echoes.
MYELIN_T2 = 0.018  # seconds
MYELIN_SPREAD = 0.26  # in its log
WIDEST_POOL = 0.24  # the standard deviation of a pool's log T2

FINEST_DETAIL = 8e-4  # of a curve: what is finer is not trusted to tell pools apart
UNSEEN_SPREAD = 0.8  # of a prior, in what no curve can show: it is broader than any one tissue

# pooling: what a stack's curves lend each other.
LIKENESS = 3.0  # the excess chi-square at which a neighbour's weight falls by e
BORROWED = 0.6  # the share of the neighbours' precision that counts, since they were chosen by the same noise
LESSONS = 6  # rounds of expectation and maximisation
RARE = 0.01  # the chance that is kept for curves unlike any that taught the prior

# circuits: the same.
CABLE_PRICE = 4.0
TAIL_PRICE = 1.0
LOOP_PRICE = 9.0

# particles: light scattering.
PARTICLE_WIDTH = 0.15  # of the usual peak, in the log of the radius

# moderated: the test of small studies.
OUTLIER_RATE = 0.1  # the false discovery rate at which values are dropped
SHARE_PRIOR = 20.0  # the discoveries that the shift is credited with before any are counted
SIDE_SHARE = 0.05  # of those, for spread and for ranks
TAIL_DRAWS = 30  # of decoys, beyond which their tail is extrapolated
TAIL_DOUBT = 1.0  # standard errors, taken off each count of decoys

# relations: the test of an outcome, or with covariates.
TREND_SHARE = 0.71  # that goes to the first scores alone
SHIFT_SHARE = 0.85  # the same with covariates

# peaks: their probability.
VALLEY = 0.9  # a valley counts if it falls to this share of the lower peak
EVEN_ODDS = 7.0  # the chi-square at which a peak's mass is as likely noise as real

# select: the path.
POINT_COST = 10.0  # the fall in chi-square that a measurement must buy
SHARPER = 1.4  # the factor by which further points may raise the sum of squared masses
STALLED = 0.01  # a gain below this share of what could be gained sends the search back to the uniform state
SLOW = 0.7  # a step that leaves this share of it is tried again from there

# plan: what is expected of the next sample, and what a fit needs besides the quantity aimed at.
CURVE_WEIGHT = (
    0.6  # of the whole curve's error. Less is 3% better on average, but may leave a gap that biases a fit
)
PILOT_BLUR = 0.08  # of the grid
PILOT_FLOOR = 0.1  # of the mass, which may turn up anywhere

# density: the average over bases and degrees.
PARAMETER_COST = 0.48  # in log likelihood, times the log of the sample's size
DENSITY_TEMPERATURE = 3.0
TILT_SPREAD = 0.35  # of the first multiplier's prior; the j-th has this over the root of j
DEGREE_COST = 0.1  # in log evidence, for each rung of the ladder

# classifier: the prior of its weights.
SPARSE_SHARE = 0.5  # that follows single terms' Bayes factors
HIGHER_SCORES = 0.7  # the weight of the evidence from scores after the first

# tables: the classifier's model with priors that the data set.
CURVE_PRIOR = 0.15  # the variance that a second score, a level or a product starts from, over a first score's
POOLED_RELEVANCE = 0.08  # the weights' worth of evidence by which a feature's prior leans to the typical one
CHANCE_PAIRS = 0.5  # the products that chance would bring in, each round
CHANCE_BLOCKS = 3.0  # the same for pairs of whole features
PAIRS_PRICE = 0.5  # the held-out log likelihood that products must gain
