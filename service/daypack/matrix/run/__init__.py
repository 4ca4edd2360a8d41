"""Running a frozen plan's slots, and turning each into a record."""
