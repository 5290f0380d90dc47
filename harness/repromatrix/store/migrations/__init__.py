"""All that knows an older format of what users have stored."""
