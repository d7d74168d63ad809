"""A scene file on its way to other programs: the part that is wanted, and the site that plays it."""
