"""The sources that Python reads for the compiler: dataset objects, Parquet, video and URLs.

The compiler sends requests over sockets, and `link` answers them. docs/architecture.md lists them.
"""
