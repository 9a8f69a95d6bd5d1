"""The built-in processes, one to a file, and in ``base`` what a process is."""
