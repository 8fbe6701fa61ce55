"""What every other folder uses: errors, array helpers, files and the process."""
