"""What services say about their work. It never holds a message's text or a credential."""
