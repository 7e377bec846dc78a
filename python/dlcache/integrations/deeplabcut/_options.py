"""The loader's options, which DeepLabCut's own configuration has no place for."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Options:
    """As a dlcache loader takes them. They are checked before anything is written."""

    num_workers: int | None = None
    persistent_workers: bool = True
    prefetch_factor: int | None = None
    pin_memory: bool | None = None

    def __post_init__(self) -> None:
        for name, least in (("num_workers", 0), ("prefetch_factor", 1)):
            value = getattr(self, name)
            if value is not None and type(value) is not int:
                raise TypeError(f"{name} must be an integer or None, not {value!r:.80}")
            if value is not None and value < least:
                raise ValueError(f"{name} must be at least {least}, not {value}")
        for name in ("persistent_workers", "pin_memory"):
            value = getattr(self, name)
            if type(value) is not bool and (value is not None or name != "pin_memory"):
                raise TypeError(f"{name} must be True or False, not {value!r:.80}")
        if self.num_workers == 0 and self.prefetch_factor is not None:
            raise ValueError(
                "prefetch_factor needs workers, but num_workers is 0. Remove prefetch_factor, or "
                "raise num_workers"
            )
