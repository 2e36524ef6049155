"""From a recording to pieces of speech: decoding, resampling, channels and detection."""
