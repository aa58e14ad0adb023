"""What knows nothing of requests: errors, the home, locks, files, threads and processes."""
