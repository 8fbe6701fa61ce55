"""A private Ray's workers import this first, so that the imports after it are quick."""

from trainables.imports import collect_rarely

collect_rarely()
