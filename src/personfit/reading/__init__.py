"""From users' files and frames to responses, item parameters and abilities."""
