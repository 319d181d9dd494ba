"""The databases. To add one, implement `base.Backend` and name it in `store.opening`."""
