"""A long mixed load, under which memory must stay flat and no record may be lost."""
