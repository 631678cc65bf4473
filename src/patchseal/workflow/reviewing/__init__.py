"""What the console reads and decides. Nothing is kept between calls."""
