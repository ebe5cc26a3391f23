"""The step that takes the depth of sequencing out of counts."""
