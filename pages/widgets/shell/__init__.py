"""What every page shares: memory, links, messages, jobs, the status line and common controls."""
