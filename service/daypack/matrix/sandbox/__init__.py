"""Running a coding agent in a sandbox. The programs in `inside` run there."""
