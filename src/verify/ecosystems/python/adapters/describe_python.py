"""Prints what Tribunal must know of the Python that runs this."""

import json
import os
import platform
import site
import sys

version = platform.python_version().rstrip("+")
base_program: str = getattr(sys, "_base_executable", sys.executable)
print(
    json.dumps(
        {
            "executable": sys.executable,
            "prefixes": [sys.prefix, sys.base_prefix, os.path.dirname(os.path.dirname(os.path.realpath(base_program)))],
            "path": [folder for folder in sys.path if os.path.isabs(folder)],
            "user_base": site.getuserbase() if site.getusersitepackages() in sys.path else None,
            "markers": {
                "implementation_name": sys.implementation.name,
                "implementation_version": version,
                "os_name": os.name,
                "platform_machine": platform.machine(),
                "platform_python_implementation": platform.python_implementation(),
                "platform_release": platform.release(),
                "platform_system": platform.system(),
                "platform_version": platform.version(),
                "python_full_version": version,
                "python_version": ".".join(platform.python_version_tuple()[:2]),
                "sys_platform": sys.platform,
            },
        }
    )
)
