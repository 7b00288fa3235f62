"""What users hold, ask and save."""
