"""The two ways to run a plan: in this process, or as Ray Tune trials."""
