"""What is written to disk: manifests, Parquet parts, checkpoints and saved searches."""
