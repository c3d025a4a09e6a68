"""The process that advances runs and studies, and who owns each of them."""
