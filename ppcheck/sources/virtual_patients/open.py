"""A spec's `virtual_patients` to a Source."""

from dataclasses import replace

import numpy as np

from ppcheck.data.baseline import BASELINE, BaselineRule, eligibility_of, is_baseline, rules_in_use, undeclared
from ppcheck.data.files import named_files
from ppcheck.data.grouping import Groups
from ppcheck.data.read import paths_of, read_outcomes
from ppcheck.data.study import Study
from ppcheck.data.table import level_key
from ppcheck.errors import Problems, refusal
from ppcheck.model.model import Model
from ppcheck.sources.base import Source, SourceFacts
from ppcheck.sources.virtual_patients import likeness
from ppcheck.sources.virtual_patients.baselines import BaselineVisit, eligible_part, split_by_baseline
from ppcheck.sources.virtual_patients.matching import Matching, match_study
from ppcheck.sources.virtual_patients.outcomes import Outcome, OutcomeSource, read_endpoints
from ppcheck.sources.virtual_patients.pools import Pool, arms_of_rows, drawable, make_pools
from ppcheck.sources.virtual_patients.population import Population, gather_population
from ppcheck.sources.virtual_patients.sampler import Sampler
from ppcheck.sources.virtual_patients.sizes import with_sizes
from ppcheck.sources.virtual_patients.trajectories import Need
from ppcheck.spec.check import Stratifier
from ppcheck.spec.root import Spec
from ppcheck.spec.virtual_patients import VirtualPatients


def open_virtual_patients(spec: Spec, study: Study, model: Model | None) -> Source:
    described, seed = spec.simulation.virtual_patients, spec.simulation.seed
    assert described is not None
    baselines = rules_in_use(spec, study)
    on_columns, on_baseline = _divide_match(described, baselines, study)
    matching = match_study(on_columns, study)
    population = gather_population(read_outcomes(described), described, spec.data, matching)
    shared, rules = likeness.shared_columns(population, study, spec, described), _rules(matching, on_baseline)
    problems = Problems()
    with problems.gather():
        likeness.require_matched(spec, study, population, rules, shared)
    with problems.gather():
        pools = make_pools(population, study, matching, described)
    problems.raise_if_any()
    needs = [] if model else _needs(spec, study, matching, population, pools, baselines)
    outcomes = [] if model else read_endpoints(population, needs, study, described)
    visit = BaselineVisit(population, outcomes, arms_of_rows(study, matching), seed)
    pools, eligible = _by_baseline(pools, on_baseline, visit, spec, study, described)
    facts = SourceFacts(
        kind="virtual_patients",
        variation=_variation(described, outcomes),
        reads=frozenset(rules),
        files=paths_of(named_files(described)),
        notes=(*population.table.notes, *population.notes, *likeness.unmatched_notes(population, rules, shared)),
        fixed_estimates=described.ensemble is None,
        unsimulated=tuple(name for name in study.endpoints if all(name != need.endpoint for need in needs)),
    )
    facts = with_sizes(facts, eligible, population.members)
    sampler = Sampler(pools, study, visit.arm, likeness.own_covariates(spec, population, matching, shared), seed)
    if model is None:
        return OutcomeSource(facts, spec.simulation.replicates, sampler, outcomes)
    from ppcheck.sources.virtual_patients.parameter_sets import ParameterSetSource  # brings in the compiler

    return ParameterSetSource(facts, spec.simulation, sampler, population, model)


def _divide_match(
    described: VirtualPatients, baselines: dict[str, BaselineRule], study: Study
) -> tuple[list[Stratifier], tuple[BaselineRule, Groups] | None]:
    """The entries of match that name columns, and the one that names a conditional baseline."""
    conditional = {it.declared.column or it.endpoint: it for it in baselines.values() if not it.is_joint}
    if len(conditional) > 1:
        cause = f"virtual patients can be matched on one conditional baseline, not on {' and '.join(conditional)}"
        raise refusal(described.place("match"), cause, "name one under baseline.endpoint, or use mode: joint")
    rule, on_columns, on_baseline = next(iter(conditional.values()), None), [], None
    for index, written in enumerate(described.match):
        place = described.place("match", index)
        if rule and written.by.casefold() in _names_of(rule) and on_baseline is None:
            on_baseline = rule, match_study([written.written_at(place)], study).rules[0]
        elif rule or not is_baseline(written.by):
            on_columns.append(written.written_at(place))
        elif baselines:
            cause = "a joint baseline is drawn with the patient, so it cannot be matched on"
            raise refusal(place, cause, "take it out of match, or use mode: conditional")
        else:
            raise undeclared(place, "match")
    return on_columns, on_baseline


def _names_of(rule: BaselineRule) -> set[str]:
    return {BASELINE, (rule.declared.column or BASELINE).casefold()}


def _rules(matching: Matching, on_baseline: tuple[BaselineRule, Groups] | None) -> dict[str, Groups]:
    """All that is matched, by casefolded name."""
    rules = {rule.by.casefold(): rule for rule in matching.rules}
    return rules | (dict.fromkeys(_names_of(on_baseline[0]), on_baseline[1]) if on_baseline else {})


def _needs(
    spec: Spec,
    study: Study,
    matching: Matching,
    population: Population,
    pools: list[Pool],
    baselines: dict[str, BaselineRule],
) -> list[Need]:
    """The endpoints that the checks read. A population need not hold the study's others."""
    named = {level_key(check.endpoint or "") for check in spec.checks.values()}
    named |= {level_key(rule.endpoint) for rule in baselines.values() if rule.declared.rows}
    named |= {level_key(name) for name in spec.endpoints if spec.simulation.dropout}
    is_telling = spec.checks and any(level_key(name) in named for name in study.endpoints)
    drawn = np.zeros(len(population.patient), bool)
    for pool in pools:
        drawn[pool.trajectories] = True
    rows = {name: np.flatnonzero(study.endpoint == index) for index, name in enumerate(study.endpoints)}
    wanted = (name for name in rows if level_key(name) in named or not is_telling)
    return [Need(name, rows[name], matching.row_group[rows[name]], drawn) for name in wanted]


def _by_baseline(
    pools: list[Pool],
    matched: tuple[BaselineRule, Groups] | None,
    visit: BaselineVisit,
    spec: Spec,
    study: Study,
    described: VirtualPatients,
) -> tuple[list[Pool], list[Pool]]:
    """The pools to draw from, and the same with eligible patients only. A joint baseline is screened by redrawing."""
    eligibility, population = eligibility_of(spec, study), visit.population
    if matched:
        rule, groups = matched
        screened = (eligible_part(pool, eligibility, population) for pool in visit.measure(pools, rule, described))
        parts = [part for pool in screened for part in split_by_baseline(pool, groups, rule.observed)]
    elif eligibility and eligibility.rule.is_joint and visit.outcomes:
        measured = visit.measure(pools, eligibility.rule, described)
        parts = [eligible_part(pool, eligibility, population) for pool in measured]
        parts = [replace(it, label=", ".join(filter(None, (it.label, "eligible by baseline")))) for it in parts]
    else:
        return pools, pools
    problems = Problems()
    for part in parts:
        with problems.gather():
            drawable(part, population, described)
    problems.raise_if_any()
    return parts if matched else pools, parts


def _variation(described: VirtualPatients, outcomes: list[Outcome]) -> tuple[str, ...]:
    sources = {
        "between virtual patients": True,
        f"between populations ({described.ensemble})": described.ensemble is not None,
        "measurement error": any(outcome.is_noisy for outcome in outcomes),
    }
    return tuple(words for words, is_included in sources.items() if is_included)
