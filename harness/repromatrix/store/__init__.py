"""What is kept between runs: a study's store, and the host's cache."""
