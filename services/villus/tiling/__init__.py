"""Opens slides, finds their tissue and plans their tiles."""
