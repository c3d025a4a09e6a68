"""Messages on runs, by mail, chat or webhook: where they go, what prompts them, and sending them."""
