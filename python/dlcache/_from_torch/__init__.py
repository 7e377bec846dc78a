"""`dlcache.torch.from_torch`: a cached, native loader in the place of one of torch."""
