"""The operating system's side: processes, threads, folders and text files."""
