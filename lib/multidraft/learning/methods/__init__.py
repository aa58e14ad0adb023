"""The unlike ways to learn a job from its known answers. Each is pure: no log, no model."""
