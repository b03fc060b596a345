"""`python -m yoked`, the same as the `yoked` command."""

from yoked.cli import main

main()
