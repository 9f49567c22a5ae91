"""What every layer uses: errors, hints, text, time, ids, addresses, limits and durable files."""
