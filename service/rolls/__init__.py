"""The record of each roll: storage, grade and certificate."""
