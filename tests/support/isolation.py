"""Commands in a network of their own, which has nothing but loopback."""

import functools
import shutil
import subprocess

_LOOPBACK_ONLY = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@functools.cache
def isolated() -> list[str]:
    """The prefix of such a command, or none where the system does not allow it."""
    if not shutil.which("unshare"):
        return []
    trial = subprocess.run([*_LOOPBACK_ONLY, "true"], capture_output=True)
    return _LOOPBACK_ONLY if trial.returncode == 0 else []
