"""The sentences that a person typed, and a small fitted model that judges them."""
