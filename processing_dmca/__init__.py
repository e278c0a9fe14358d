"""From dialogues to the encoder's input, and from the model's findings back to spans."""
