"""What is simulated: components, and their composition."""
