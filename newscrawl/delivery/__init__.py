"""Gets articles and pages out of the store and into it: exports, pipelines and WARC."""
