"""What Python reads for the compiler: a program's datasets, Parquet, video and URLs.

The compiler asks over sockets, and `link` answers. docs/architecture.md lists the requests.
"""
