name: files
description: Reads and changes the files of a workspace.
# They run none of a caller's code, so any workspace will do.
trust: api
