"""What `init` does: from names, a schema or labelled rows to the files of a working job."""
