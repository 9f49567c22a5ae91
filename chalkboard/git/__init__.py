"""Every call to Git, and what its errors mean."""
