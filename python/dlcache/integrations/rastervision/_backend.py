"""The backend that `rastervision run` trains with."""

from rastervision.pytorch_backend.pytorch_semantic_segmentation import PyTorchSemanticSegmentation

from dlcache.integrations.rastervision._learner import SemanticSegmentationLearner


class Backend(PyTorchSemanticSegmentation):  # type: ignore[misc]
    """The learner's configuration stays Raster Vision's own, so its bundle loads anywhere."""

    def train(self, source_bundle_uri: str | None = None) -> None:
        if source_bundle_uri is None:
            learner = SemanticSegmentationLearner(self.learner_cfg, tmp_dir=self.tmp_dir)
        else:
            learner = SemanticSegmentationLearner.from_model_bundle(
                source_bundle_uri, self.tmp_dir, cfg=self.learner_cfg, training=True
            )
        learner.main()
