"""Mathematics that the stages share. It knows arrays only."""
