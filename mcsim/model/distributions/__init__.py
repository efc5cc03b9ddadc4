"""Any univariate distribution: SciPy's, mixtures and empirical ones, drawn from tables."""
