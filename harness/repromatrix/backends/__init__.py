"""Two ways to install a lock and run attempts in it."""
