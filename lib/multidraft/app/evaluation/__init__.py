"""Figures on how well a job went: scores, replays and what each voice earned."""
