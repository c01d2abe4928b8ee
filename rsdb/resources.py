"""Where the folders beside the package's code are: `cli`, `sql` and `migrations`.

A wheel holds them inside the package; a checkout holds them next to it.
"""

from pathlib import Path

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent
