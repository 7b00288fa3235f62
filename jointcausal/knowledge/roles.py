"""What a variable is to the search, once rows that depend on each other have been unrolled."""

from enum import IntEnum

import numpy as np

from jointcausal.arrays import Bools, Ints


class Role(IntEnum):
    OWN = 0  # a column
    STEADY = 1  # one that is the same within each group, and whose edges were settled among the groups
    PAST = 2  # a column at an earlier step
    CLOCK = 3  # the trend, or a rhythm
    GROUP = 4  # what the row's group adds to a column


def are_given(roles: Ints) -> Bools:
    """They are no columns, and can only be parents."""
    return roles >= Role.PAST


def are_mute(roles: Ints) -> Bools:
    """Their arcs say nothing of the direction of others."""
    return np.isin(roles, (Role.STEADY, Role.GROUP))
