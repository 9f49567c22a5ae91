"""More checks for `doctor`: each module has `findings(session)`. `audit` runs only when asked for."""
