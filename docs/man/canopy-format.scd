canopy-format(5)

# NAME

canopy-format - the layout of Canopy's recordings and of its module's memory

# DESCRIPTION

@BODY@

# SEE ALSO

*canopy-read*(1). *canopy-read events* lists the events and their fields.
