"""Monte Carlo simulation, analysis and sizing of multi-reader, multi-case ROC studies."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, since the libraries behind them take seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
