"""Who may read and who may command: users, their logins, and the lock-out of guessers."""
