import os

pytest_plugins = ["tests.support.mongo"]

# A user's proxy cannot reach the tests' loopback servers.
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
