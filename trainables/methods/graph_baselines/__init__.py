"""The graph methods that SI-Fair is compared with."""
