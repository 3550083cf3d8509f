"""Prints what the sandbox must know of the Python that runs this."""

import json
import os
import site
import sys
from importlib.util import find_spec

USER_SITE: str = site.getusersitepackages()

print(
    json.dumps(
        {
            "executable": sys.executable,
            "prefixes": [sys.prefix, sys.base_prefix, os.path.dirname(getattr(sys, "_home", None) or sys.prefix + "/bin")],
            "path": [folder for folder in sys.path if os.path.isabs(folder)],
            "user_base": site.getuserbase() if USER_SITE in sys.path else None,
            "modules": [name for name in ("pytest", "pytest_rerunfailures", "flaky") if find_spec(name)],
        }
    )
)
