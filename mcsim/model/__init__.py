"""What is simulated: components, their composition, study designs and figures of merit."""
