"""Every constant that decides what the rasterizer draws, and the layout of a projected splat."""

TILE = 8  # pixels on a side
MIN_ALPHA = 1 / 255  # a fainter response is not drawn
MAX_ALPHA = 0.999
MIN_TRANSMITTANCE = 1e-4  # a pixel takes no more splats once less light than this gets through
FAINT = 0.003  # Fits take no gradient from a tile in which a splat has no greater blending weight.
BLUR = 0.3  # pixels², added to every footprint; for a panorama, pixels at the equator
VIEW_MARGIN = 0.15  # image sizes; a pinhole splat further outside is linearized as if it were here
REACH_SLACK = 1.002  # Binning keeps tiles this far beyond a splat's reach, against rounding.

# Columns of a projected splat. For a pixel's ray d,
# alpha = opacity · exp(−½ ((U·d)² + (V·d)²) / (NORMAL·d)²), and 0 where NORMAL·d ≤ 0.
U, V, NORMAL = 0, 3, 6  # three columns each
OPACITY = 9
COLOUR = 10  # three columns
DEPTH = 13  # also the sort key
REACH = 14  # the squared Mahalanobis distance at which alpha falls to MIN_ALPHA
SPLAT_COLUMNS = 16  # one cache line

# The backward pass leaves two statistics in the columns that have no gradient.
SCREEN_GRADIENT = 14  # Σ over pixels of |∂loss/∂position|, with position in units of the splat's own σ
COVERAGE = 15  # Σ over pixels of the blending weight
