"""Opening up a fitted IDAT: its attention, what moves its predictions, and the clusters in its embeddings."""
