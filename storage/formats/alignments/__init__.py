"""BAM, CRAM and SAM files, each as one stream of inflated BAM bytes."""
