"""Find the variables that make one side behave as another does."""
