"""Several agents on one repository, each in a Git worktree with a branch and an identity of its own."""
