"""The usual open model for the job: a wav2vec2-base classifier in transformers, from files to labels.

Its head is untrained, which costs the same time. Prints its own timings as JSON.
"""

import json
import sys
import time

import soundfile
import soxr
import torch
from transformers import AutoFeatureExtractor, AutoModelForAudioClassification

NAME, RATE, WINDOW = "facebook/wav2vec2-base-960h", 16_000, 10  # seconds: longer windows are slower

extractor = AutoFeatureExtractor.from_pretrained(NAME)
model = AutoModelForAudioClassification.from_pretrained(NAME, num_labels=7).eval()
timings = []
for path in sys.argv[1:]:
    began = time.perf_counter()
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    samples = soxr.resample(samples.mean(1), rate, RATE)
    for start in range(0, len(samples) - RATE // 10, WINDOW * RATE):
        inputs = extractor(samples[start : start + WINDOW * RATE], sampling_rate=RATE, return_tensors="pt")
        with torch.inference_mode():
            model(**inputs).logits.softmax(-1).argmax()
    timings.append([len(samples) / RATE, time.perf_counter() - began])
print(json.dumps(timings))
