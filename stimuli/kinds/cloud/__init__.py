"""`dot-cloud`: freely placed dots whose cues are matched on the pixels that are drawn."""
