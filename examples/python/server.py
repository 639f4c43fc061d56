"""An MCP server on the official SDK that answers questions about sales.csv.

From the repository's root, in a virtual environment:

    pip install -r examples/python/requirements.txt
    patchbay call --with "python examples/python/server.py" describe_data

Standard output carries the protocol, so log to standard error.
"""

from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

# A host may start the server in any directory, so the path is relative to this file.
SALES = pd.read_csv(Path(__file__).with_name("sales.csv"), dtype={"order_id": str})
SALES["month"] = SALES["date"].str[:7]

# With both hints, a host may run the tool without approval.
READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)

# Arguments are restricted to these values. Model input never reaches eval() or
# DataFrame.query(), which would allow code execution.
Label = Literal["order_id", "date", "month", "region", "product"]
Measure = Literal["units", "revenue"]
Statistic = Literal["sum", "mean", "median", "min", "max", "count"]
Where = Annotated[
    dict[Label, str] | None,
    Field(description='Keep the rows with these values, such as {"region": "North"}'),
]

server = MCPServer("example-python", log_level="WARNING")


def select_rows(where: dict[Label, str] | None) -> pd.DataFrame:
    for column, value in (where or {}).items():
        known = SALES[column].unique()
        if value not in known:
            # The model receives this error, so it lists the valid values.
            raise ToolError(f"no {column} is {value!r}; try {', '.join(known[:20])}")
    rows = SALES
    for column, value in (where or {}).items():
        rows = rows[rows[column] == value]
    return rows


@server.tool(annotations=READ_ONLY, structured_output=False)
def describe_data() -> str:
    """Show the sales table's size, columns and first rows."""
    return f"{len(SALES)} rows. The first five:\n{SALES.head().to_csv(index=False)}"


@server.tool(annotations=READ_ONLY, structured_output=False)
def find_orders(where: Where = None) -> str:
    """List the matching orders as CSV."""
    return select_rows(where).to_csv(index=False)


@server.tool(annotations=READ_ONLY, structured_output=False)
def summarize(
    column: Measure,
    statistic: Statistic = "sum",
    group_by: Label | None = None,
    where: Where = None,
) -> str:
    """Compute a statistic of a column, overall or for each group, largest first."""
    rows = select_rows(where)
    if rows.empty:
        return "No orders match."
    if group_by is None:
        return str(rows[column].agg(statistic))
    groups = rows.groupby(group_by)[column].agg(statistic)
    return groups.sort_values(ascending=False).to_csv()


if __name__ == "__main__":
    server.run()
