from tests.support.stores import store, store_settings

__all__ = ["store", "store_settings"]
