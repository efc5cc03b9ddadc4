"""`mcsim.check_merit` and `mcsim.check_method`"""

from typing import Any

from mcsim.common.problems import validated
from mcsim.errors import InputError, keyword
from mcsim.simulation.battery.checks import Checks
from mcsim.simulation.battery.estimand_checks import check_estimand
from mcsim.simulation.battery.method_checks import check_test
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.methods import unsuited
from mcsim.studies.analysis_request import Request


def check_merit(merit: Any) -> Checks:
    """Try a figure of merit on seeded normal scores, with the checks that the built-in ones pass.

    Parameters
    ----------
    merit : function, str or dict
        As for `analyze`: your function, "file.py:function", a built-in's name, or a dict of its
        ``kind`` and parameters.

    Returns
    -------
    Checks

    Examples
    --------
    >>> print(mcsim.check_merit({"kind": "partial_auc", "max_fpf": 0.2}))
    partial AUC: 13 of 13 checks passed.
    """
    return check_estimand(validated(Request, merit=merit).merit or Auc())


def check_method(method: Any, merit: Any = None) -> Checks:
    """Try a method on seeded studies of two equal modalities, as the built-in ones are tried.

    The 4,096 studies have 6 readers and 40+33 cases. That shows gross faults; a run with
    ``analysis`` measures a method closely, in any setting.

    Parameters
    ----------
    method : function, str or dict
        As for `analyze`: your function, "file.py:function", a built-in's name, or a dict of its
        ``kind`` and parameters.
    merit : function, str or dict, optional
        The figure of merit whose variance it estimates. By default the AUC.

    Returns
    -------
    Checks

    Examples
    --------
    >>> print(mcsim.check_method("delong"))
    delong: 10 of 10 checks passed.
    """
    request = validated(Request, method=method, merit=merit)
    estimand = request.merit or Auc()
    if fault := unsuited(request.method, estimand):
        raise InputError(f"{keyword('method')}: {fault}")
    return check_test(request.settled(estimand), estimand)
