"""The harvest: it joins the pool, the downloaders, the store and the extractors."""
