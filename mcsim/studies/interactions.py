"""Whether each modality's value, and each difference, is the same in the subgroups of a column."""

from collections.abc import Iterator

from mcsim.stats.inference.heterogeneity import heterogeneity
from mcsim.studies.estimator import Estimator, interval, number
from mcsim.studies.long_table import Interaction, Row


def interactions(
    column: str, rows: list[Row], subgroups: dict[str, dict[str, Estimator]]
) -> Iterator[Interaction]:
    """One for each of the whole study's `rows` that at least two subgroups have.

    `subgroups` holds the estimators of each value of the column, by their endpoints.
    """
    for row in rows:
        found = {}
        errors = []
        left_out = []
        for value, estimators in subgroups.items():
            estimator = estimators.get(row.endpoint)
            if estimator is None or not set(row.modalities) <= set(estimator.study.modalities):
                continue
            compared = tuple(map(estimator.study.modalities.index, row.modalities))
            own = estimator.infer(compared)
            level = estimator.test.alpha
            if interval(own.interval(level)) is None:
                left_out.append(value)
            else:
                found[value] = own
                errors.append(estimator.errors(compared))
        result = Interaction(column, row.endpoint, row.modalities, list(found), left_out)
        if len(found) < 2:
            if len(found) + len(left_out) > 1:
                yield result
            continue
        test = heterogeneity(list(found.values()), errors)
        has_same_reads = not (test.estimate.any() or test.test_variance.any()) and all(
            own.test_variance.all() for own in found.values()
        )
        if has_same_reads:  # as for specificity, where subgroups share their absent cases
            continue
        result.p_value = number(test.p_value(0))
        if len(found) == 2:
            result.estimate = number(test.estimate)
            result.ci = interval(test.interval(level))
        yield result
