"""A private Ray's workers import this first, so that the imports after it are quick."""

from trainables.base.process import own_this_process

own_this_process()
