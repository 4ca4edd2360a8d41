"""Arms that ask an outside selector, and the metered client through which they ask."""
