"""Word queries, and the index that finds the few articles worth testing against one."""
