"""The HTTP service. `server.serve` runs it; every request passes `gate.Gate` on its way to `routes`."""
