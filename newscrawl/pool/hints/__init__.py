"""What saves requests, and the checks by which each site has to bear it out."""
