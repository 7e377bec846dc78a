"""`create_loader` on two gloo ranks."""

import collections
import json
from pathlib import Path

from trainer_pages import check_examples


def test_ranks_get_timms_order_resume_from_one_state_and_weigh_samples_equally(photos, launch):
    log = launch(Path(__file__).with_name("timm_rank.py"), photos, ranks=2)
    # Only one rank writes each cache, and there is one for each split and kind of dataset.
    assert log.count("dlcache: writing") == 4
    for kind in ("ImageDataset", "ImageFolder"):
        first, second = (json.loads(Path(f"{kind}-{rank}.json").read_text()) for rank in (0, 1))
        counted = first["counted"] + second["counted"]
        assert len(counted) == len(set(counted)) == 11
        assert len(first["averaged"]) == len(second["averaged"])
        averaged = collections.Counter(first["averaged"] + second["averaged"])
        assert averaged == dict.fromkeys(counted, 2)
        assert first["seed"] != second["seed"]


def test_the_manuals_examples_fit_the_code():
    assert "create_loader" in check_examples("timm")
