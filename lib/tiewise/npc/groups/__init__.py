"""Whether groups of people differ in persistence."""
