"""The paper's representation: Gaussians in the slots of a UV pyramid, at low precision, packed as an atlas."""
