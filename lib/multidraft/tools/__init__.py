"""Tools: what the product computes or does, rather than asks a model.

The `toolbox` holds a topology's tools, the `gate` rules on a call, and the `executor` makes it.
A tool is a function (`functions`), a command line (`commands`) or an MCP server's (`servers`).
"""
