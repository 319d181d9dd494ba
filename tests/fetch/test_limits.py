import subprocess
import sys

import pytest

PROGRAM = """
import resource, sys
from newscrawl.fetch.connections import fit_open_files
resource.setrlimit(resource.RLIMIT_NOFILE, (64, int(sys.argv[1])))
print(fit_open_files(100), resource.getrlimit(resource.RLIMIT_NOFILE)[0])
"""


@pytest.mark.parametrize(("hard", "expected"), [(1024, "100 1024"), (256, "42 256")])
def test_the_limit_rises_or_the_concurrency_falls(hard, expected):
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, str(hard)], text=True)
    assert output.strip() == expected
