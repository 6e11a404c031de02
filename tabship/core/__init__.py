"""What every stage shares: errors, stored formats, cases and safe output. Nothing here imports torch."""
