"""One module for each public function, named as the function is."""

from yoked.core.arguments import spelled
from yoked.core.errors import shell_line

__all__ = ["shell_line", "spelled"]  # for the command line, which names arguments as flags
