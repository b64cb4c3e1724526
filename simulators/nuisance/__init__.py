"""What good cloth has and an inspector lets pass. None of it is in the truth."""
