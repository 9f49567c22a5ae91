"""What `doctor` looks for beyond the library: the daemon, the agent hosts and the postmaster."""
