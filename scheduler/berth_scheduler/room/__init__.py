"""Room as the scheduler can work it out for itself: from summaries, less what is reserved."""
