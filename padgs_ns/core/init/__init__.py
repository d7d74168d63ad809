"""What is found in the panoramas before fitting: the tripod and the sky."""
