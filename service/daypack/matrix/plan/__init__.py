"""From a plan and its fixtures to a frozen manifest."""
