"""List, read, write and move files: on a local disk, through Hadoop, or through Arrow."""
