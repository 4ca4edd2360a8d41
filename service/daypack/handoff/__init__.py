"""Getting an envelope into a fresh agent, and letting that agent read what the envelope left out."""
