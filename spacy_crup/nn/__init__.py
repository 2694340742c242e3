"""The mathematics that all components share, in torch alone: tags, the CRF, ragged batches."""
