"""Results to figures, in three steps: a Chart says what is shown, `layout` where, `raster` or `vector` makes the file.

Matplotlib supplies fonts, tick positions and the PNG, SVG and PDF renderers. Its Axes and Text objects are not used:
they cost ten times what the drawing does.
"""
