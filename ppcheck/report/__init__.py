"""Tables to files and the terminal. No statistic is computed here."""
