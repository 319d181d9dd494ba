"""Sets back the clock of every Python process that has this folder on its path."""

import os
import sys
import time

sys.modules["pytest"] = None  # time_machine would load it, which doubles the time to start
import time_machine  # noqa: E402

del sys.modules["pytest"]
time_machine.travel(time.time() - 86400 * float(os.environ["DAYS_AGO"])).start()
time.time()  # the clock runs from its first reading
