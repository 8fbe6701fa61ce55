"""The post-processor: one shift of each row's score, so that decisions meet a bound on a gap."""
