"""Who may reach what: look-ups, rights, share links and the bin."""
