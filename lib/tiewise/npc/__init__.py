"""Egonet persistence: the Neighbourhood Persistency Criterion (NPC) and its analyses."""
