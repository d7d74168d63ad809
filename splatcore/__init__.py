"""Gaussian splatting that both methods share: cameras, rasterizer, loss, optimizer and seeding."""
