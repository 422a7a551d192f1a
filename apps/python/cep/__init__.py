"""Continuous SQL queries over data frames, files and live feeds.

result = cep.query("SELECT code, avg(price) AS mean FROM trades GROUP BY code", trades=frame)
result.to_pandas()

`query` runs one query; `Engine` runs many, over streams that the program pushes rows into.
"""

from cep._engine import Counts, Engine
from cep._errors import Error, LostRowsWarning, Problem, RunError, UserError
from cep._native import Batch
from cep._native import version as __version__
from cep._query import Result, query
from cep._stream import Stream
from cep._subscription import Subscription

__all__ = [
    "Batch",
    "Counts",
    "Engine",
    "Error",
    "LostRowsWarning",
    "Problem",
    "Result",
    "RunError",
    "Stream",
    "Subscription",
    "UserError",
    "__version__",
    "query",
]
