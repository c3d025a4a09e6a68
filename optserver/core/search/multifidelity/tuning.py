"""The numbers that were tuned on benchmarks/fidelities, each with what it trades."""

# How often a design is promoted.
FIRST, FIRST_A_VARIABLE = 8, 1.5  # cheap results before the first promotion: more make it better, and later
FIRST_COST, FIRST_SHARE = 3.0, 0.3  # they cost no more than this, and no more than this share of the budget
SPENT_BETWEEN = 0.7  # on the cheap level between two promotions, in solves of the dear one
# Less for a front, each of whose designs takes a dear solve, and while the logarithm of the level's odds is low.
LITTLE_BETWEEN, SURE = 0.3, 4.0
FEWEST_BETWEEN, MOST_BETWEEN = 1.5, 16  # cheap solves between them: past that, the correction is the larger error

# Which one.
FIRST_STD = 0.05  # of an output's spread: the error that is reckoned with before there is a correction
HOPE, LAST_HOPE = 0.5, 0.3  # factors on a forecast's standard deviation: more learn the correction, and gain later
FIRST_CAUTION = 2.0  # the power of the chance of being feasible, while no design is
FIRST_GAIN, GAIN_DECAY = 0.03, 0.1  # of the spread: the least that a promotion should promise; its fall in d + 1 pairs
MOST_BETA, BETA_RANGE = 4.0, 16.0  # the greatest factor on a drawn correction, and that over the least
CROWDED = 0.15  # of the distance between the best design and the pairs: closer cheap results count once
MARGIN = 0.5  # standard deviations by which the cheap search keeps within the constraints
UNLIKELY, HOPELESS_CHANCE = 3.0, 12.0  # minus the logarithms of chances of being feasible

# Whether a level is worth its cost.
LEAST_GAIN, PRICE = 0.25, 1.0  # in the logarithm of the evidence, for each pair: at any cost, and for each unit of it
DEAREST = 0.7  # of the level above: no level pays at this cost
COMPARED, COMPARED_A_VARIABLE = 8, 1  # pairs that are solved before a level is given up for good
HOPELESS, FEWEST_BROKEN = 24, 3  # failures of a level that never succeeded; of designs that a dearer level solved

# A fresh search at the cheapest level.
RESTART_PATIENCE = 2  # solves of the last level without a gain: fewer find other basins sooner, and last digits later
RESTARTED, RESTARTED_A_VARIABLE = 16, 4  # its solves
RESTART_SHARE = 0.1  # of the budget: where they would cost more, there is none

# The search of the last level alone, which finds what the cheap levels hide.
PATIENCE, PATIENCE_A_VARIABLE = 3, 0.5  # solves of the last level without a gain, after which it has every other turn
