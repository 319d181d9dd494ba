pytest_plugins = ["tests.support.mongo"]
