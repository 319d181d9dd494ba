"""A line-in, line-out program that misbehaves on the records that ask for it.

It appends each record that it answers to the file that it is given, and crashes on all records
while a file of that name with `.down` added exists.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

journal = Path(sys.argv[1])
for line in sys.stdin:
    record = json.loads(line)
    answer = {"id": record["id"], "pid": os.getpid(), "status": 404, "value": {"mood": "fine"}}
    if "/crash" in line or Path(f"{journal}.down").exists():
        raise RuntimeError("cannot stomach it")
    if "/hang" in line:
        time.sleep(600)
    if "/babble" in line:
        print("hello there", flush=True)
    if "/spawn" in line:
        answer["helper"] = subprocess.Popen(["sleep", "600"]).pid
    if "/mistype" in line:
        answer |= {"status": "fine", "value": {"authors": 7}}
    if "/refuse" in line:
        answer["error"] = "not for me"
    else:
        with journal.open("a") as file:
            file.write(line)
    print(json.dumps(answer), flush=True)
