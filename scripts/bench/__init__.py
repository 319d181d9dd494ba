"""The crawl benchmark: python -m scripts.bench CORPUS"""
