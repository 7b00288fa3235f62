"""From the quick families with which the search roams to those that suit each child best."""

from collections import defaultdict
from functools import cache, partial

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Ints
from jointcausal.families.measurement import measure
from jointcausal.families.model import LINEAR, TABLE
from jointcausal.graph.pairs import descendants, relatives
from jointcausal.search.ordering.candidates import TEAMS, both_ways
from jointcausal.search.ordering.interplay import suspects
from jointcausal.search.ordering.search import OrderingSearch
from jointcausal.search.ordering.state import SLOTS, Workspace
from jointcausal.table.columns import CONTINUOUS

_MOST_TURNS = 3


class Refiner:
    """A child keeps each family that has ever been best for its parents, or for those with an arc reversed."""

    def __init__(self, search: OrderingSearch) -> None:
        self._search, self._model = search, search.model
        self._heard: set[tuple[int, ...]] = set()
        self._refined = np.zeros(search.size, np.bool_)

    def refine(self, teams: bool) -> Ints:
        """Also look for parents that matter only together, if `teams`. Returns the variables that this concerns."""
        search = self._search
        parents, children = ([members.tolist() for members in lists] for lists in relatives(search.size, search.dag))
        teamed: list[int] = []
        found = (
            suspects(self._model, parents, search.is_wide, search.crew.deadline)
            if teams and self._model.bends
            else None
        )
        if found is not None and len(turning := found[found[:, 1] == found[:, 2]]):
            search.candidates.admit(both_ways(turning[:, :2]), search.best.parents)
            search.steer(search.rules)
        fitted = np.flatnonzero(search.roles[: search.seen] == 0).tolist()
        asked = [child for child in fitted if (child, *parents[child]) not in self._heard]
        self._heard.update((child, *parents[child]) for child in asked)

        def hear(workspace: Workspace, child: int) -> list[int]:
            if search.crew.stop[0] or (self._is_plain(child) and not self._objects(workspace, child, parents[child])):
                return []
            return self._menu(workspace, child, parents[child], children[child])

        menus = dict(zip(asked, search.crew.map(hear, asked), strict=True))
        # An edge's two directions compare fairly only if both ends may bend.
        opened = [child for child, menu in menus.items() if menu and not self._model.table.levels[child]]
        beside = {near for child in opened for near in parents[child] + children[child] if self._model.bends}
        plain = [near for near in beside.intersection(fitted) if self._is_plain(near) and not menus.get(near)]
        menus |= zip(
            plain, search.crew.map(lambda own, at: self._menu(own, at, parents[at], children[at]), plain), strict=True
        )
        if found is not None and not search.crew.late:
            for child, family, joining in self._teams(found[found[:, 1] != found[:, 2]], parents, children):
                menu = menus.get(child) or self._model.offered(child)
                menus[child] = sorted({*menu, family} - {LINEAR})
                teamed += [child, *joining]
        self._refined[[child for child, menu in menus.items() if menu]] = True
        changed = {child: menu for child, menu in menus.items() if menu and menu != self._model.offered(child)}
        search.reoffer(changed)
        for child in asked:
            search.prior.bends[child] = self._bend(child, parents[child])
        return np.unique(np.array([*changed, *teamed], np.int64))

    def _teams(
        self, triples: Ints, parents: list[list[int]], children: list[list[int]]
    ) -> list[tuple[int, int, list[int]]]:
        """Register the teams that pay. Returns each one's child, the family in which it does, and its members."""
        search, model = self._search, self._model
        tried: dict[int, list[list[int]]] = defaultdict(list)
        below = cache(partial(descendants, children))
        for child, *team in triples.tolist():
            joining = sorted(set(team) - set(parents[child]))
            if (
                child < search.seen
                and not search.roles[child]
                and joining
                and len(tried[child]) < TEAMS
                and joining not in tried[child]
                and below(child).isdisjoint(team)
            ):
                tried[child].append(joining)

        def judge(workspace: Workspace, job: tuple[int, list[int]]) -> int:
            child, joining = job
            if search.crew.stop[0] or len(parents[child]) + len(joining) > SLOTS:
                return -1
            before, _ = model.best(child, parents[child], workspace.scratch)
            after, family = model.best(child, parents[child] + joining, workspace.scratch)
            return family if after - before > len(joining) * search.prior.cost else -1

        jobs, found = [(child, joining) for child, teams in tried.items() for joining in teams], []
        for (child, joining), family in zip(jobs, search.crew.map(judge, jobs), strict=True):
            if family >= 0:
                search.candidates.team_up(child, np.array(joining), search.best.parents)
                found.append((child, family, joining))
        return found

    def _bend(self, child: int, parents: list[int]) -> float:
        """How much more a measurement's parents explain than straight lines through them would."""
        model = self._model
        if not parents or model.scorer.exact[child] or model.table.levels[child]:
            return 0.0
        family = model.offered(child)[-1]
        fitted, straight = (model.score(child, at, parents) - model.score(child, at, ()) for at in (family, LINEAR))
        return max(fitted - straight, 0.0)

    def _is_plain(self, child: int) -> bool:
        """Whether lines are still all that a measurement has."""
        model = self._model
        kinds, atom = model.table.variables[child].kinds, model.bases[child].atom
        return kinds == (CONTINUOUS,) and atom < 0 and not self._refined[child]

    def _objects(self, workspace: Workspace, child: int, parents: list[int]) -> bool:
        """Whether its parents, or any earlier variable, explain a measurement clearly better with more than lines."""
        search, model, scratch = self._search, self._model, workspace.scratch
        if not model.bends or model.suited[child] == [LINEAR]:
            return False
        if model.view.reading.scales[child]:
            return True
        tried = search.best.place < search.best.place[child]
        if search.is_wide:
            tried[:], tried[search.slots.variable[child, : search.slots.filled[child]]] = False, True
        tried[parents] = False
        others, family = np.flatnonzero(tried), model.suited[child][-1]
        straight = model.run(measure, child, LINEAR, parents, (), scratch)
        bent = model.run(measure, child, family, parents, others, scratch)
        curves = scratch.gains[: len(others)].copy()
        model.score(child, LINEAR, parents, others, scratch)
        beyond = curves - np.maximum(scratch.gains[: len(others)], search.prior.cost - tuning.OBJECTION)
        return max(bent - straight, beyond.max(initial=0)) > tuning.OBJECTION

    def _menu(self, workspace: Workspace, child: int, parents: list[int], children: list[int]) -> list[int]:
        search, model, scratch = self._search, self._model, workspace.scratch
        slots = search.slots.variable[child, : search.slots.filled[child]]
        others = [at for at in slots.tolist() if at not in parents and search.best.place[at] < search.best.place[child]]
        kept, suited = set(model.offered(child)) - {LINEAR}, model.suiting(child, parents)
        now, next_ = [], []
        for family in suited:
            now.append(model.score(child, family, parents, others, scratch))
            gains = np.where(model.table.levels[others] | (family != TABLE), scratch.gains[: len(others)], -np.inf)
            next_.append(now[-1] + max(gains.max(initial=0) - search.prior.cost + tuning.NEAR, 0))
        favour = np.array([tuning.TABLE_LEAD * (family == TABLE and TABLE in kept) for family in suited])
        kept |= {max(zip(np.round(scores + favour, 2), suited, strict=True))[1] for scores in (now, next_)}
        # Reversing an arc takes a parent away, or makes one of a child.
        turned = [[*parents, other] for other in children[:_MOST_TURNS]] + [parents[1:]] * bool(parents)
        for trial in turned if len(kept) < len(suited) else ():
            scores = {family: model.score(child, family, trial, (), scratch) for family in model.suiting(child, trial)}
            winner = max(scores, key=lambda family: scores[family] + tuning.NEAR * (family in kept))
            kept.add(winner)
        return sorted(kept)
