"""Every command beside both peers, on inputs that nothing was tuned to."""
