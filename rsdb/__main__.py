"""`python -m rsdb` is the `rsdb` command."""

from rsdb.cli import main

main()
