# It needs WordPress, so it runs only when named: `make test-wordpress` installs that first.
collect_ignore = ["test_wordpress.py"]
