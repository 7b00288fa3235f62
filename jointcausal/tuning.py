"""The default method's constants that were chosen by trial. docs/default-method.md says on which tables.

Prices are in nats. Compiled code reads these once, so editing this file recompiles it.
"""

# What the score charges.
CHARGE = 0.35  # times log n, for each slope of a measurement's model; the prior on edges makes up the rest
SLOPE_SPREAD = 0.6  # the prior's deviation for a slope in log odds or log rates, by standard deviation of a parent
SLOPE_TAIL = 1.0  # how firmly that prior holds on to its deviation when the slopes are larger
CURVE_PRICE = 2.0  # for leaving a straight line, beside the charge for each further slope
PRODUCT_PRICE = 2.0  # for a product of two parents, beside the log of the number of pairs
SPREAD_PRICE = (2.0, 0.02)  # and so much a row, for each parent that changes a measurement's spread
STOCK_NOISE_PRICE = 2.5  # for noise of one of a few well-known shapes, and not Gaussian
NOISE_PRICE = 0.5  # times log n, for noise of any other shape
RANK_PRICE = 0.6  # for each knot of a scale that follows the ranks
UNIFORM_PRICE = 0.7  # for equal chances of all levels, which spares a column of very many the learning of them
EVEN_PRIORS = (0.07, 0.25, 0.8)  # pseudo-counts a level, for tables centred on equal chances
OWN_PRIORS = (0.7, 2.5, 10.0)  # and for those centred on the child's own frequencies

# The prior on edges.
SURCHARGE = 1.0  # the search is free to pick the order that flatters an edge most
DENSEST = 0.1  # share of the pairs that are expected to be joined
FAINT_SIGNAL = 3.0  # the variance of a faint edge's z statistic, beyond that of chance
FAINT_COST = 2.7  # the least that they bring the cost down to
FAINT_WIDTH = 100  # in a table of more columns than this, they are a smaller share of the pairs
FAINT_PRICE = 1.5  # for taking a table to have such edges
MISFIT = 0.06  # an edge also costs this share of what its ends gain by curves, spread and noise
RULES_ROOM = 1.25  # rules may bring so many times the edges that pay by the data alone, before the cost rises
BRAKE = 0.8  # by this times the log of the excess, at each stage
HUB = (3.0, 4.0)  # a column's edges beyond so many times the mean, and so many more, make it a hub
BACKDROP_COST = 0.5  # in place of that of an edge, for the trend, a rhythm or the group to act on a column
TWIN_PRICE = 3.0  # for an edge at the second of two identical columns

# The search. Of two values, the first holds while all scores are quick, and the second once some are fits or counts.
REACH = (30.0, 10.0)  # the loss at which a slide turns back: what lies beyond is seldom better, and dear to score
SAMPLING_ROUNDS = (2, 1)
WIDE = 4000  # columns, beyond which only lines, tables and a U are tried on every pair
FEW_COLUMNS = 15  # a table with no more gets three times the rounds
SAMPLING_TEMPERATURE = 0.7  # of the slides, which take the best parents and do not sum over all
OBJECTION = 4.0  # how much better than lines a measurement must be explained, to be scored by fits
NEAR = 2.0  # a family is offered if it is the best with a parent that falls short by less than this
TABLE_LEAD = 1.5  # by which a fit must beat a full table that is in use, to be offered beside it
SLACK = 2.0  # a parent that seems to fall short by less than this is fitted
REMOVAL_TRUST = 0.5  # a parent is taken to be worth at least this share of what Wald's test says
ENOUGH_ROWS = 20_000  # to find all but the faintest edges, which is where a long table's search starts

# Rules that weigh themselves.
NEARLY = (10.0, 0.25)  # a table has faint edges if this share of those found gain less than so many nats
MISSED = (0.5, 0.1)  # the likelihood, against no edge, of a true one that they do not show: of categories, and else
PLAIN = 2.0  # times the log of that faintness, which comes off a rule's reward for an edge
TURNED = 0.07  # the share of the arrows that the data show the wrong way round
SUREST = 4.0  # the most nats, beyond its cost, that one edge counts for
AUTO_SPREAD = 6.0  # the prior's deviation for a weight
BORNE_OUT = 1.5  # the nats by which a rule must explain the edges better, to get any weight
WEIGHINGS = 2  # each is followed by more search

# What is claimed.
CONTRADICTION = 5.0  # nats that the knowledge must cost, for the data to be said to contradict it
TABLE_ODDS = 2.5  # on an edge between categories, beyond those of the samples
FAINT_BESIDE = 0.04  # an edge that gains this share of what the best edges at both its ends do is trusted by half
HIDDEN_DOUBT = (
    0.45,
    0.1,
)  # of an edge in a triangle and of another, in a table with four hidden causes of a few columns
CLEAR_LEAD = 1 / 3  # of an edge's confidence, by which an arrow must lead its reverse: odds of 2 to 1

# Hidden causes.
FACTOR_PRICE = 12.0  # for a hidden cause of many columns, beside what its effects cost
LOADING_COST = -1.0  # the least that the prior asks for one of those, however many columns it has
LEFT_OVER = 1.15  # times what chance allows, by which residuals must go together for a factor to be tried
TANGLED = 0.55  # with this share of the first edges in triangles, factors are tried before the search goes on
CROWDED = 3.0  # and so they are in a large graph with so many first edges a column
# Of two values, the first holds until ties are believed in, and the second after.
TIE_PRICE = (0.5, 0.25)  # for noise that two columns share, beyond the cost of an edge
TIE_SWEEPS = ((0.0, 0.0), (2.0, 1.0, 1.0, 0.0, 0.0))  # their temperatures
TIE_REACH = 15.0  # as REACH
# What the ties must gain together for any to be kept: times the log of the number of triangles; for each triangle
# over the root of the rows, which is how the chance falls that its paths seem to cancel; and for each column beyond
# 200, since the search leaves a few faults in a large graph, which ties can patch.
TIE_DOUBT = (2.2, 5.0, 0.005)

# Directions from shape.
SHAPE_NATS = (1.5, 3.0)  # the least lead that directs an edge, with no doubt of shape and with that of real pairs
SHAPE_MISFIT = 0.013  # and nats a row more, at the latter
COPULA_SLACK = 4.0  # taken off the lead that is needed over Gaussian data on other scales, with no doubt
SHAPE_RECORD = (3.2, 0.8)  # how often shape is right and wrong before the table is seen, as on real pairs
